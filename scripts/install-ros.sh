# Installs Debian's ROS 1 packages, Fast DDS and colcon for the tests. Where that cannot be done, it says so and succeeds.
set -u
packages=(
  python3-{rospy,roslaunch,rosmaster,rosnode,rosservice,rostopic} rosout catkin rosbash rospack-tools
  python3-{actionlib,std,sensor,nav,geometry,diagnostic,rosgraph,trajectory,visualization}-msgs python3-std-srvs
  python3-tf2-ros catkin-lint cmake g++ procps
  libfastrtps-dev libfastcdr-dev colcon python3-colcon-ros ament-cmake
)

give_up() {
  echo "ROS was not installed ($1), so the tests that need it will skip."
  exit 0
}

[ -n "${ROS_DISTRO:-}" ] && command -v roslaunch >/dev/null && exit 0
command -v apt-get >/dev/null || give_up "this system has no apt"
[ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -c ^installed)" = ${#packages[@]} ] && exit 0

echo "The tests use ROS 1 and Fast DDS. Installing with apt: ${packages[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq &&
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${packages[@]}" ||
  give_up "apt failed"
