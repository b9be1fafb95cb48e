// Prints the robot's contact, force and next state, and asks the surrogate `burgers` about a wave.
#include <chrono>
#include <reno_interfaces/srv/evaluate.hpp>

#include "live_model.hpp"

using namespace std::chrono_literals;
using reno_interfaces::srv::Evaluate;

class Reader : public rclcpp::Node {
 public:
  Reader()
      : Node("reader"),
        live_(*this, "identifier", declare_parameter("max_age", 0.1)),
        surrogate_(create_client<Evaluate>("surrogate/evaluate")),
        reading_(create_wall_timer(200ms, [this] { read(); })),
        asking_(create_wall_timer(1s, [this] { ask(); })) {}

 private:
  void read() {
    const auto now = live_.dynamics();
    if (!now) {
      RCLCPP_WARN(get_logger(), "no dynamics: %s", live_.doubt().c_str());
      return;
    }
    // A controller would choose this input, and only while now->fit_for_control.
    const Eigen::VectorXd input = Eigen::VectorXd::Zero(now->B.cols());
    const Eigen::VectorXd next = now->A * now->state + now->B * input + now->c;
    RCLCPP_INFO(get_logger(), "contact %d: the first state goes from %.4f to %.4f in %g s",
                now->contact, now->state[0], next[0], now->dt);
    if (const auto force = live_.force(0)) {
      RCLCPP_INFO(get_logger(), "the force on the tip is %.1f N", force->norm());
    }
  }

  void ask() {
    surrogate_->prune_pending_requests();  // Their deadlines have passed.
    if (!surrogate_->service_is_ready()) return;
    constexpr int points = 64;
    const Eigen::ArrayXf wave =
        0.5f * Eigen::ArrayXf::LinSpaced(points, 0, 2 * M_PI * (points - 1) / points).sin();
    auto call = std::make_shared<Evaluate::Request>();
    auto& request = call->request;
    request.model = "burgers";
    request.input.samples = request.input.channels = 1;
    request.input.shape = {points};
    request.input.data.assign(wave.data(), wave.data() + points);
    request.resolution = {200};
    request.deadline = now() + rclcpp::Duration(500ms);
    surrogate_->async_send_request(
        call, [this](rclcpp::Client<Evaluate>::SharedFuture reply) { show(reply.get()->answer); });
  }

  void show(const reno::msg::SurrogateAnswer& answer) {
    if (!answer.valid) {
      RCLCPP_WARN(get_logger(), "the surrogate refuses: %s", answer.reasons.at(0).c_str());
      return;
    }
    const auto& data = answer.output.data;
    const Eigen::Map<const Eigen::ArrayXf> field(data.data(), data.size());
    RCLCPP_INFO(get_logger(), "the wave's %zu points peak at %.3f", data.size(), field.maxCoeff());
  }

  reno::LiveModel live_;
  rclcpp::Client<Evaluate>::SharedPtr surrogate_;
  rclcpp::TimerBase::SharedPtr reading_, asking_;
};

int main(int argc, char** argv) {
  rclcpp::init(argc, argv);
  rclcpp::spin(std::make_shared<Reader>());
  rclcpp::shutdown();
}
