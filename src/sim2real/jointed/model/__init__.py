"""A robot as a tree of bodies, from a URDF, a xacro or an MJCF."""
