//===- TraceTest.cpp - Timelines that Perfetto reads ----------------------===//

#include "shardfit/Support/Trace.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

using namespace shardfit;
using Json = nlohmann::json;

static std::vector<Json> eventsOf(const Trace &trace, const char *phase) {
  std::vector<Json> events = Json::parse(formatTraceJson(trace))["traceEvents"];
  std::erase_if(events,
                [&](const Json &event) { return event["ph"] != phase; });
  return events;
}

TEST(TraceTest, NamesATrackForEachDeviceAndStream) {
  Trace trace{"predicted",
              {{1, Stream::Upload, 1e-6, 2e-6, "upload", "a.py:1:2", 64}},
              {{1, 1e-6, 512}}};
  Json span = eventsOf(trace, "X").at(0), sample = eventsOf(trace, "C").at(0);
  std::vector<Json> names = eventsOf(trace, "M");
  EXPECT_EQ(span["ts"], 1.0);
  EXPECT_EQ(span["dur"], 2.0);
  EXPECT_EQ(span["args"], Json({{"location", "a.py:1:2"}, {"bytes", 64}}));
  EXPECT_EQ(names.at(0)["tid"], span["tid"]);
  EXPECT_EQ(names.at(0)["args"]["name"], "upload");
  EXPECT_EQ(names.at(1)["pid"], span["pid"]);
  EXPECT_EQ(names.at(1)["args"]["name"], "device 1 (predicted)");
  EXPECT_EQ(sample["pid"], span["pid"]);
  EXPECT_EQ(sample["args"]["bytes"], 512);
}

TEST(TraceTest, KeepsTheSpansOfAStreamApart) {
  std::vector<Json> spans = eventsOf(
      {.spans = {{.start = 2e-6, .seconds = 1e-6}, {.seconds = 5e-6}}}, "X");
  EXPECT_EQ(spans.at(0)["dur"], 2.0);
  EXPECT_EQ(spans.at(1)["ts"], 2.0);
}

TEST(TraceTest, KeepsAnyTextInert) {
  Trace trace{.spans = {{.name = "\"},\n{\\\xff"}}};
  EXPECT_EQ(eventsOf(trace, "X").at(0)["name"], "\"},\n{\\\xef\xbf\xbd");
}
