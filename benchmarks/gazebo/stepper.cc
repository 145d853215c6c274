// Steps a Gazebo world for another program, since conda-forge has no Python bindings for its transport.
//
//     stepper WORLD MODEL STEPS
//
// For each line `SPEED YAW_RATE` of input, it commands the model, takes STEPS steps of physics, and prints
// `SECONDS X Y YAW`: the model's true pose.

#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>

#include <gz/msgs/twist.pb.h>
#include <gz/sim/Server.hh>
#include <gz/sim/TestFixture.hh>
#include <gz/sim/Util.hh>
#include <gz/sim/World.hh>
#include <gz/transport/Node.hh>

int main(int, char **arguments) {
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
  std::cout << std::fixed << std::setprecision(6);
  double speed, yaw_rate;
  while (std::cin >> speed >> yaw_rate) {
    gz::msgs::Twist command;
    command.mutable_linear()->set_x(speed);
    command.mutable_angular()->set_z(yaw_rate);
    commands.Publish(command);
    world.Server()->Run(/*blocking=*/true, steps, /*paused=*/false);
    std::cout << time.count() << ' ' << pose.X() << ' ' << pose.Y() << ' ' << pose.Yaw() << std::endl;
  }
}
