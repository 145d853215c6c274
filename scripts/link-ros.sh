# Lets the given Python's virtual environment import the system's ROS packages. They come last on
# its path, so its own NumPy stays first.
set -eu
system=/usr/lib/python3/dist-packages
if [ -d $system/rospy ] || [ -d $system/rospkg ]; then
  echo $system >"$("$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/ros.pth"
fi
