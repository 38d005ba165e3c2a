//===- Json.cpp - A plan for scripts --------------------------------------===//

#include "shardfit/Report/Plan.h"

#include <nlohmann/json.hpp>

using namespace shardfit;
using Json = nlohmann::ordered_json;

static Json toJson(const std::vector<Plan::Measure> &measures) {
  Json list = Json::array();
  for (const Plan::Measure &measure : measures)
    list.push_back({{"kind", measure.kind},
                    {"count", measure.count},
                    {"bytes", measure.bytes}});
  return list;
}

std::string shardfit::formatPlanJson(const Plan &plan) {
  Json buffers = Json::array(), suggestions = Json::array();
  for (const Plan::Buffer &buffer : plan.largestBuffers)
    buffers.push_back({{"bytes", buffer.bytes},
                       {"description", buffer.describe()},
                       {"shape", buffer.shape},
                       {"sharding", buffer.sharding},
                       {"location", buffer.location}});
  for (const Plan::Remedy &remedy : plan.remedies)
    suggestions.push_back({{"text", remedy.text},
                           {"saved_bytes", remedy.savedBytes},
                           {"added_seconds", remedy.addedSeconds},
                           {"makes_it_fit", remedy.makesItFit},
                           {"changes_results", remedy.changesResults},
                           {"is_estimate", remedy.isEstimate},
                           {"caveat", remedy.caveat},
                           {"location", remedy.location}});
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
      {"measures", toJson(plan.measures)},
  };
  for (const Plan::SweepPoint &point : plan.sweep)
    json["sweep"].push_back({{"memory_budget_bytes", point.budgetBytes},
                             {"predicted_step_seconds", point.stepSeconds},
                             {"measures", toJson(point.measures)}});
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}
