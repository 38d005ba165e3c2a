//===- Json.cpp - A plan for scripts --------------------------------------===//

#include "shardfit/Report/Plan.h"

#include <nlohmann/json.hpp>

using namespace shardfit;
using Json = nlohmann::ordered_json;

std::string shardfit::formatPlanJson(const Plan &plan) {
  Json buffers = Json::array(), suggestions = Json::array();
  for (const Plan::Buffer &buffer : plan.largestBuffers)
    buffers.push_back({{"bytes", buffer.bytes},
                       {"description", buffer.description},
                       {"location", buffer.location}});
  for (const Plan::Suggestion &suggestion : plan.suggestions)
    suggestions.push_back({{"text", suggestion.text},
                           {"saved_bytes", suggestion.savedBytes},
                           {"location", suggestion.location}});
  const Prediction &time = plan.prediction;
  Json json{
      {"devices", plan.devices},
      {"fits", plan.fits()},
      {"memory_budget_bytes", plan.budgetBytes},
      {"peak_device_bytes", plan.peakDeviceBytes},
      {"peak_live_bytes", plan.peakLiveBytes},
      {"peak_host_bytes", plan.peakHostBytes},
      {"collective_bytes", plan.collectiveBytes},
      {"host_copy_bytes", plan.hostCopyBytes},
      {"flops", plan.flops},
      {"has_unknown_trip_count", plan.hasUnknownTripCount},
      {"predicted_step_seconds", time.stepSeconds},
      {"lower_bound_seconds", time.lowerBoundSeconds},
      {"transfer_seconds", time.transferSeconds},
      {"exposed_transfer_seconds", time.exposedTransferSeconds},
      {"largest_buffers", buffers},
      {"suggestions", suggestions},
  };
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}
