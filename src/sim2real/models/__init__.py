"""Robot descriptions as people publish them: URDF and xacro."""
