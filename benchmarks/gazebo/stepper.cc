// Steps a Gazebo world for another program, since conda-forge has no Python bindings for its transport.
//
//     stepper WORLD MODEL STEPS [LIDAR_TOPIC]
//
// For each line `SPEED YAW_RATE` of input, it commands the model, takes STEPS steps of physics, and prints
// `SECONDS X Y YAW`: the model's true pose. With a lidar, which must scan once in those steps, its ranges follow.

#include <chrono>
#include <condition_variable>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <string>

#include <gz/msgs/laserscan.pb.h>
#include <gz/msgs/twist.pb.h>
#include <gz/sim/Server.hh>
#include <gz/sim/TestFixture.hh>
#include <gz/sim/Util.hh>
#include <gz/sim/World.hh>
#include <gz/transport/Node.hh>

int main(int count, char **arguments) {
  const std::string name = arguments[2];
  const int steps = std::stoi(arguments[3]);
  std::chrono::duration<double> time{};
  gz::math::Pose3d pose;

  gz::sim::TestFixture world(arguments[1]);
  world.OnPostUpdate([&](const gz::sim::UpdateInfo &info, const gz::sim::EntityComponentManager &entities) {
    const auto model = gz::sim::World(gz::sim::worldEntity(entities)).ModelByName(entities, name);
    pose = gz::sim::worldPose(model, entities);
    time = info.simTime;
  }).Finalize();

  gz::transport::Node node;
  auto commands = node.Advertise<gz::msgs::Twist>("/model/" + name + "/cmd_vel");

  std::mutex lock;
  std::condition_variable scanned;
  gz::msgs::LaserScan scan;
  const std::function<void(const gz::msgs::LaserScan &)> take = [&](const gz::msgs::LaserScan &newest) {
    const std::lock_guard held(lock);
    scan = newest;
    scanned.notify_one();
  };
  if (count > 4) node.Subscribe(arguments[4], take);

  std::cout << std::fixed << std::setprecision(6);
  double speed, yaw_rate;
  while (std::cin >> speed >> yaw_rate) {
    gz::msgs::Twist command;
    command.mutable_linear()->set_x(speed);
    command.mutable_angular()->set_z(yaw_rate);
    commands.Publish(command);
    const double before = time.count();
    world.Server()->Run(/*blocking=*/true, steps, /*paused=*/false);
    std::cout << time.count() << ' ' << pose.X() << ' ' << pose.Y() << ' ' << pose.Yaw();

    std::unique_lock held(lock);
    const auto is_new = [&] { return scan.header().stamp().sec() + scan.header().stamp().nsec() / 1e9 > before + 1e-6; };
    if (count > 4 && scanned.wait_for(held, std::chrono::seconds(2), is_new))  // it is drawn on another thread
      for (const double range : scan.ranges()) std::cout << ' ' << range;
    std::cout << std::endl;
  }
}
