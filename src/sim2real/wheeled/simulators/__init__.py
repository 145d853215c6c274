"""The simulators that train a wheeled robot: the planar one, and PyBullet."""
