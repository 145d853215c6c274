"""The transport for each live value of `real.backend`."""

from contextlib import closing

from sim2real.core.topics import ENABLE
from sim2real.core.transport import Reply
from sim2real.safety.transport import RobotTransport
from sim2real.transports import ros1, ros2
from sim2real.transports.drivers import switchboard
from sim2real.transports.drivers.driver import Driver, DriverSource
from sim2real.transports.drivers.lock_step import LockStep
from sim2real.transports.drivers.real_time import RealTime
from sim2real.transports.graph import Graph
from sim2real.transports.settings import LinkSettings


def connect(real: LinkSettings) -> RobotTransport:
    """Open the transport that `real.backend` names."""
    if real.backend == "driver":
        return LockStep(_driver(real)) if is_simulated(real) else RealTime(_driver(real))
    graph = join(real)
    graph.await_clock()
    return graph


def join(real: LinkSettings) -> Graph:
    """Become a node: on ROS 2 where the config or a launch file says so, and otherwise on ROS 1."""
    return ros2.join(real.ros2) if real.backend == "ros2" or ros2.was_launched() else ros1.join()


def switch_guard(real: LinkSettings, on: bool) -> Reply:
    """Enable or disable a guard from outside the program that it guards. Raises `Unreachable`."""
    if real.backend == "driver":
        return switchboard.call(_driver(real), on)
    with closing(join(real)) as graph:
        return graph.set_switch(ENABLE, on)


def is_simulated(real: LinkSettings) -> bool:
    return real.backend == "driver" and _driver(real).is_simulated


def simulated_driver(real: LinkSettings) -> Driver | None:
    """The config's driver, newly made, if that is a simulated one."""
    return _driver(real).load()(**real.driver_options) if is_simulated(real) else None


def can_damp(real: LinkSettings) -> bool:
    """Whether the robot can be told to damp. On ROS it is taken to, since there is no telling."""
    return real.backend != "driver" or _driver(real).can_damp


def address(real: LinkSettings, command_topic: str) -> str:
    """Name the robot as a person would know it."""
    if real.backend == "driver":
        return f"the robot behind {real.driver}"
    renamed = real.ros2.remap if real.backend == "ros2" else {}
    return f"the robot on '{renamed.get(command_topic, command_topic)}'"


def _driver(real: LinkSettings) -> DriverSource:
    return DriverSource(str(real.driver), real.driver_folder, real.driver_options)
