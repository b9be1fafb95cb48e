// Follows an identifier, and gives out only what is fresh and valid. Copy it into your controller.
// Use it from the thread that spins the node. The robot must stamp its states with the node's clock.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <optional>
#include <rclcpp/rclcpp.hpp>
#include <reno_interfaces/msg/contacts.hpp>
#include <reno_interfaces/msg/mode.hpp>
#include <reno_interfaces/msg/switched_model.hpp>
#include <string>

namespace reno {

namespace msg = reno_interfaces::msg;

// The next state is A state + B input + c, after dt seconds.
struct Dynamics {
  Eigen::MatrixXd A, B;
  Eigen::VectorXd c, state;
  double dt;
  int contact;
  bool fit_for_control;
};

class LiveModel {
 public:
  LiveModel(rclcpp::Node& node, const std::string& identifier, double max_age)
      : clock_(node.get_clock()), max_age_(max_age) {
    subscriptions_ = {
        keep(node, identifier + "/model", rclcpp::QoS(1).transient_local(), model_),
        keep(node, identifier + "/mode", rclcpp::QoS(1), mode_),
        keep(node, identifier + "/contacts", rclcpp::QoS(1), contacts_)};
  }
  LiveModel(const LiveModel&) = delete;  // The subscriptions point into it.

  // Why there are no dynamics now. Empty if there are.
  std::string doubt() const {
    if (!model_ || model_->modes.empty()) return "there is no model";
    if (!mode_ || !is_fresh(mode_->header)) return "the last answer is too old";
    if (!mode_->valid) return "the answer's status is " + std::to_string(mode_->status);
    if (mode_->revision != model_->revision) return "the model is just changing";
    return "";
  }

  // The mode that the robot is in, and its whole state.
  std::optional<Dynamics> dynamics() const {
    if (!doubt().empty()) return std::nullopt;
    const auto& mode = model_->modes.at(mode_->mode);
    const auto states = model_->state_names.size(), inputs = model_->input_names.size();
    return Dynamics{matrix(mode.a, states, states), matrix(mode.b, states, inputs),
                    matrix(mode.c, states, 1),      matrix(mode_->state, states, 1),
                    model_->dt,                     mode_->contact,
                    model_->fit_for_control};
  }

  // The force on a tip in N, in the axes of the URDF's root link. It needs a URDF and efforts.
  std::optional<Eigen::Vector3d> force(std::size_t tip) const {
    if (!contacts_ || !contacts_->valid || !is_fresh(contacts_->header)) return std::nullopt;
    const Eigen::Vector3d force(contacts_->tips.at(tip).force.data());
    return force.allFinite() ? std::optional(force) : std::nullopt;
  }

 private:
  template <class Message>
  static rclcpp::SubscriptionBase::SharedPtr keep(rclcpp::Node& node, const std::string& topic,
                                                  const rclcpp::QoS& qos,
                                                  std::shared_ptr<const Message>& newest) {
    return node.create_subscription<Message>(
        topic, qos, [&newest](std::shared_ptr<const Message> message) { newest = message; });
  }

  static Eigen::MatrixXd matrix(const std::vector<double>& values, std::size_t rows,
                                std::size_t columns) {
    if (values.size() != rows * columns) throw std::length_error("a matrix has the wrong size");
    using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<const RowMajor>(values.data(), rows, columns);
  }

  // The stamp is that of the robot's sample, so this covers the whole way here.
  bool is_fresh(const std_msgs::msg::Header& header) const {
    const rclcpp::Time sampled(header.stamp, clock_->get_clock_type());
    return std::abs((clock_->now() - sampled).seconds()) <= max_age_;
  }

  rclcpp::Clock::SharedPtr clock_;
  double max_age_;
  msg::SwitchedModel::ConstSharedPtr model_;
  msg::Mode::ConstSharedPtr mode_;
  msg::Contacts::ConstSharedPtr contacts_;
  std::vector<rclcpp::SubscriptionBase::SharedPtr> subscriptions_;
};

}  // namespace reno
