// A ROS 2 robot that shares no code with sim2real: a differential base in a 12 m room, on Fast DDS, with its
// messages laid out by hand. It holds its last command for ever, and keeps to loopback.
//
//   fast_dds_robot [KEY=VALUE ...]     the keys are those of `options` below
//
// Each line of its input names the fault that holds from then on, or is "e_stop" or "released".
// Each line of its output is JSON: [kind, value].
#include <fastcdr/Cdr.h>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <fastrtps/utils/IPLocator.h>

#include <chrono>
#include <cmath>
#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/DataWriterListener.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

using namespace eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;
using eprosima::fastcdr::Cdr;
using std::string;

std::map<string, string> options = {
    {"namespace", ""},          {"command", "cmd_vel"}, {"type", "Twist"},    {"pose", "odom"},
    {"scan", "scan"},           {"e_stop", "e_stop"},   {"id_bytes", "24"},   {"e_stop_qos", "best_effort"},
    {"command_qos", "reliable"}, {"pace", "0"},  // over 0, it keeps /clock, at this pace
    {"own_clock", "0"},                          // 1 stamps by the wall all the same
};
constexpr double kPeriod = 0.02, kLag = 0.2, kGain = 0.8, kWall = 6, kLidarAhead = 0.1;

// A sample is its serialised bytes.
struct Bytes : TopicDataType {
  explicit Bytes(const string& name) {
    setName(name.c_str());
    m_typeSize = 4096;
    m_isGetKeyDefined = false;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }
  bool serialize(void* sample, rtps::SerializedPayload_t* payload) override {
    payload->length = static_cast<string*>(sample)->copy(reinterpret_cast<char*>(payload->data), payload->max_size);
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t* payload, void* sample) override {
    static_cast<string*>(sample)->assign(reinterpret_cast<char*>(payload->data), payload->length);
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void*) override { return [] { return 4096; }; }
  void* createData() override { return new string; }
  void deleteData(void* sample) override { delete static_cast<string*>(sample); }
  bool getKey(void*, rtps::InstanceHandle_t*, bool) override { return false; }
};

std::recursive_mutex state;

void tell(const string& kind, const string& value) {
  std::lock_guard hold(state);
  std::cout << "[\"" << kind << "\", " << value << "]" << std::endl;
}

string both(double a, double b) { return "[" + std::to_string(a) + ", " + std::to_string(b) + "]"; }

void write(DataWriter* writer, const std::function<void(Cdr&)>& fill) {
  string bytes(4096, 0);
  eprosima::fastcdr::FastBuffer buffer(bytes.data(), bytes.size());
  Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
  fill(cdr.serialize_encapsulation());
  bytes.resize(cdr.getSerializedDataLength());
  writer->write(&bytes);
}

template <class T>
T next(Cdr& cdr) {
  T value;
  cdr >> value;
  return value;
}

Cdr& put_time(Cdr& cdr, double time) { return cdr << int32_t(time) << uint32_t(1e9 * std::fmod(time, 1)); }

Cdr& put_pose(Cdr& cdr, double x, double y, double yaw) {
  return cdr << x << y << 0.0 << 0.0 << 0.0 << std::sin(yaw / 2) << std::cos(yaw / 2);
}

struct Reading : DataReaderListener {
  std::function<void(Cdr&)> parse;
  void on_data_available(DataReader* reader) override {
    string bytes;
    for (SampleInfo info; reader->take_next_sample(&bytes, &info) == ReturnCode_t::RETCODE_OK;) {
      if (!info.valid_data) continue;
      eprosima::fastcdr::FastBuffer buffer(bytes.data(), bytes.size());
      Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
      try {
        parse(cdr.read_encapsulation());
      } catch (const std::exception&) {
        tell("disturbed", "\"a bad message on " + reader->get_topicdescription()->get_name() + "\"");
      }
    }
  }
};

struct Complaining : DataWriterListener {
  void on_offered_incompatible_qos(DataWriter* writer, const OfferedIncompatibleQosStatus&) override {
    tell("disturbed", "\"an incompatible reader of " + writer->get_topic()->get_name() + "\"");
  }
};

struct Node {
  DomainParticipant* participant;

  Node() {
    DomainParticipantQos qos;
    auto loopback = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
    loopback->interfaceWhiteList = {"127.0.0.1"};
    loopback->maxInitialPeersRange = 16;
    qos.transport().use_builtin_transports = false;
    qos.transport().user_transports = {loopback};
    rtps::Locator_t peers;
    rtps::IPLocator::setIPv4(peers, "127.0.0.1");
    qos.wire_protocol().builtin.initialPeersList.push_back(peers);
    qos.wire_protocol().builtin.discovery_config.leaseDuration_announcementperiod = {1, 0};
    int domain = std::stoi(std::getenv("ROS_DOMAIN_ID"));
    participant = DomainParticipantFactory::get_instance()->create_participant(domain, qos);
  }

  // `name` is relative, absolute, or that of the one topic which has no prefix.
  Topic* topic(const string& name, const string& package, const string& type) {
    string whole = package + "::msg::dds_::" + type + "_";
    if (participant->find_type(whole).empty()) TypeSupport(new Bytes(whole)).register_type(participant);
    string prefix = package == "rmw_dds_common" ? "" : name[0] == '/' ? "rt" : "rt" + options["namespace"] + "/";
    return participant->create_topic(prefix + name, whole, TOPIC_QOS_DEFAULT);
  }

  template <class Qos>
  static Qos qos(const string& kind) {
    Qos qos;
    qos.reliability().kind = kind == "best_effort" ? BEST_EFFORT_RELIABILITY_QOS : RELIABLE_RELIABILITY_QOS;
    qos.durability().kind = kind == "latched" ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
    qos.history().depth = 10;
    qos.data_sharing().off();
    return qos;
  }

  DataWriter* writer(Topic* topic, const string& kind) {
    auto* publisher = participant->create_publisher(PUBLISHER_QOS_DEFAULT);
    return publisher->create_datawriter(topic, qos<DataWriterQos>(kind), new Complaining);
  }

  void read(Topic* topic, const string& kind, std::function<void(Cdr&)> parse) {
    auto* reading = new Reading;
    reading->parse = parse;
    participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)->create_datareader(topic, qos<DataReaderQos>(kind), reading);
  }

  // As every ROS 2 process does: say which nodes it holds, and read the same of the others.
  void join_roster() {
    size_t size = std::stoi(options["id_bytes"]);
    Topic* roster = topic("ros_discovery_info", "rmw_dds_common", "ParticipantEntitiesInfo");
    read(roster, "latched", [size](Cdr& cdr) {
      uint8_t id[24];
      cdr.deserializeArray(id, size);
      uint32_t nodes = next<uint32_t>(cdr);
      if (!nodes && cdr.jump(4)) throw std::length_error("its id is longer");
      while (nodes--) {
        next<string>(cdr);
        tell("node", '"' + next<string>(cdr) + '"');
        for (int list = 0; list < 2; ++list)
          for (uint32_t ends = next<uint32_t>(cdr); ends--;) cdr.deserializeArray(id, size);
      }
    });
    write(writer(roster, "latched"), [&](Cdr& cdr) {
      uint8_t id[24] = {};
      std::memcpy(id, &participant->guid(), 16);
      cdr.serializeArray(id, size) << 1u << string("/") << string("base") << 0u << 0u;
    });
  }
};

int main(int count, char** words) {
  for (int n = 1; n < count; ++n) {
    string word = words[n];
    options.at(word.substr(0, word.find('='))) = word.substr(word.find('=') + 1);
  }
  double x = 0, y = 0, yaw = 0, speed = 0, turn = 0, asked[2] = {}, pace = std::stod(options["pace"]);
  string fault, type = options["type"];
  bool is_car = type == "AckermannDriveStamped";

  Node node;
  node.join_roster();
  auto* odometry = node.writer(node.topic(options["pose"], "nav_msgs", "Odometry"), "reliable");
  auto* scans = node.writer(node.topic(options["scan"], "sensor_msgs", "LaserScan"), "best_effort");
  auto* e_stop = node.writer(node.topic(options["e_stop"], "std_msgs", "Bool"), options["e_stop_qos"]);
  auto* tf = node.writer(node.topic("tf", "tf2_msgs", "TFMessage"), "reliable");
  auto* clock = pace ? node.writer(node.topic("/clock", "rosgraph_msgs", "Clock"), "best_effort") : nullptr;
  write(node.writer(node.topic("tf_static", "tf2_msgs", "TFMessage"), "latched"), [](Cdr& cdr) {
    put_pose(put_time(cdr << 1u, 0) << string("base_link") << string("laser"), kLidarAhead, 0, 0);
  });
  Topic* commands = node.topic(options["command"], is_car ? "ackermann_msgs" : "geometry_msgs", type);
  node.read(commands, options["command_qos"], [&](Cdr& cdr) {
    std::lock_guard hold(state);
    if (type != "Twist") next<int32_t>(cdr), next<uint32_t>(cdr), next<string>(cdr);
    if (is_car) {
      auto drive = next<std::array<float, 5>>(cdr);
      asked[0] = drive[2], asked[1] = drive[2] * std::tan(drive[0]) / 0.33;
    } else {
      auto twist = next<std::array<double, 6>>(cdr);
      asked[0] = twist[0], asked[1] = twist[5];
    }
    tell("sent", both(asked[0], asked[1]));
  });

  std::thread([&] {
    for (string line; std::getline(std::cin, line);) {
      if (line == "e_stop" || line == "released") write(e_stop, [&](Cdr& cdr) { cdr << (line == "e_stop"); });
      std::lock_guard hold(state);
      fault = line;
    }
    std::_Exit(0);
  }).detach();

  auto due = std::chrono::steady_clock::now();
  for (int tick = 1;; ++tick) {
    std::this_thread::sleep_until(due += std::chrono::microseconds(int(1e6 * kPeriod / (pace ? pace : 1))));
    double wall = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    double time = pace && options["own_clock"] == "0" ? tick * kPeriod : wall;
    std::unique_lock hold(state);
    speed += (kGain * asked[0] - speed) * (1 - std::exp(-kPeriod / kLag));
    turn += (kGain * asked[1] - turn) * (1 - std::exp(-kPeriod / kLag));
    string failing = fault;
    hold.unlock();
    x += kPeriod * speed * std::cos(yaw + kPeriod * turn / 2);
    y += kPeriod * speed * std::sin(yaw + kPeriod * turn / 2);
    yaw += kPeriod * turn;

    if (clock) write(clock, [&](Cdr& cdr) { put_time(cdr, tick * kPeriod); });
    auto put_base = [&](Cdr& cdr) { put_pose(put_time(cdr, time) << string("odom") << string("base_link"), x, y, yaw); };
    if (failing != "pose_silent") {
      write(tf, [&](Cdr& cdr) { put_base(cdr << 1u); });
      write(odometry, [&](Cdr& cdr) { put_base(cdr), cdr << std::array<double, 36 + 6 + 36>{}; });
    }
    if (tick % 5) continue;
    tell("pose", both(x, y));
    std::vector<float> ranges;
    double from[] = {x + kLidarAhead * std::cos(yaw), y + kLidarAhead * std::sin(yaw)};
    for (int beam = 0; beam < 360; ++beam) {
      double angle = yaw + (beam - 180) * M_PI / 180, way[] = {std::cos(angle), std::sin(angle)};
      auto reach = [&](int axis) { return (std::copysign(kWall, way[axis]) - from[axis]) / way[axis]; };
      ranges.push_back(std::min(reach(0), reach(1)));
    }
    if (failing != "scan_silent")
      write(scans, [&](Cdr& cdr) {
        put_time(cdr, time) << string("laser") << float(-M_PI) << float(M_PI * 179 / 180) << float(M_PI / 180);
        cdr << 0.f << 0.1f << 0.05f << 10.f << ranges << std::vector<float>();
      });
  }
}
