"""Unitree's Go2 and G1, through their low-level interface on DDS."""
