"""For catkin, which reads the packages from this call. All else is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

setup(
    version="0.1.0",
    packages=find_namespace_packages("src", include=["sim2real", "sim2real.*"], exclude=["*.__pycache__"]),
    package_dir={"": "src"},
)
