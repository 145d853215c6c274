"""`geometry`'s work among many circles and walls, compiled.

Array code meets every ray with every object. A loop can pass over what is out of range, and keeps no
table of them all. Tests hold each to the array code, which a GPU and the robot's computer still run.
"""

import math

import numpy as np
from numba import float32, njit

_compiled = njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def cast(pose: np.ndarray, angles: np.ndarray, circles: np.ndarray, max_range: float) -> np.ndarray:
    ahead = np.cos(angles)
    left = np.sin(angles)
    ranges = np.full((len(pose), len(angles)), max_range, np.float32)
    for robot in range(len(pose)):
        cos = math.cos(pose[robot, 2])
        sin = math.sin(pose[robot, 2])
        for circle in range(circles.shape[1]):
            east = circles[robot, circle, 0] - pose[robot, 0]
            north = circles[robot, circle, 1] - pose[robot, 1]
            radius = circles[robot, circle, 2]
            square = east * east + north * north
            if square > (max_range + radius) ** 2:
                continue
            x = cos * east + sin * north
            y = cos * north - sin * east
            tangent = square - radius * radius
            for ray in range(len(angles)):
                along = x * ahead[ray] + y * left[ray]
                so_far = ranges[robot, ray]
                inside = along * along - tangent
                half_chord = np.sqrt(abs(inside))
                missed = (inside < 0) | (along < -half_chord) | (so_far < along - half_chord)
                ranges[robot, ray] = so_far if missed else along - half_chord
    return ranges


@_compiled
def cast_at_walls(pose: np.ndarray, angles: np.ndarray, segments: np.ndarray, max_range: float) -> np.ndarray:
    ahead = np.cos(angles)
    left = np.sin(angles)
    nearness = np.full((len(pose), len(angles)), 1 / max_range, np.float32)
    for robot in range(len(pose)):
        cos = math.cos(pose[robot, 2])
        sin = math.sin(pose[robot, 2])
        for wall in range(segments.shape[1]):
            ax = segments[robot, wall, 0] - pose[robot, 0]
            ay = segments[robot, wall, 1] - pose[robot, 1]
            bx = segments[robot, wall, 2] - pose[robot, 0]
            by = segments[robot, wall, 3] - pose[robot, 1]
            if max(min(ax, bx), min(ay, by), -max(ax, bx), -max(ay, by)) > max_range:
                continue
            ax, ay, bx, by = (
                cos * ax + sin * ay,
                cos * ay - sin * ax,
                cos * bx + sin * by,
                cos * by - sin * bx,
            )
            area = ax * by - ay * bx
            per_area = float32(1) / (area if area != 0 else float32(1e-12))
            for ray in range(len(angles)):
                p = (ahead[ray] * by - left[ray] * bx) * per_area
                q = (left[ray] * ax - ahead[ray] * ay) * per_area
                so_far = nearness[robot, ray]
                missed = (p < float32(-1e-6)) | (q < float32(-1e-6)) | (p + q < so_far)
                nearness[robot, ray] = so_far if missed else p + q
    return float32(1) / nearness


@_compiled
def push_out(pose: np.ndarray, radius: float, circles: np.ndarray, segments: np.ndarray) -> np.ndarray:
    pushes = np.zeros((len(pose), 3), np.float32)
    for robot in range(len(pose)):
        deepest = 0.0
        for each in range(circles.shape[1] + segments.shape[1]):
            if each < circles.shape[1]:
                x = pose[robot, 0] - circles[robot, each, 0]
                y = pose[robot, 1] - circles[robot, each, 1]
                reach = radius + circles[robot, each, 2]
            else:
                wall = segments[robot, each - circles.shape[1]]
                x = pose[robot, 0] - wall[0]
                y = pose[robot, 1] - wall[1]
                run = wall[2] - wall[0]
                rise = wall[3] - wall[1]
                share = min(max((x * run + y * rise) / (run * run + rise * rise), float32(0)), float32(1))
                x = x - share * run
                y = y - share * rise
                reach = radius
            if x * x + y * y < reach * reach:
                distance = max(math.hypot(x, y), 1e-6)
                if reach - distance > deepest:
                    deepest = reach - distance
                    pushes[robot, 0] = x * deepest / distance
                    pushes[robot, 1] = y * deepest / distance
    return pushes
