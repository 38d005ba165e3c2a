//===- ProcessGroup.cpp - The processes of one run ------------------------===//

#include "shardfit/Runtime/Core/ProcessGroup.h"

#include "Packing.h"

#include <algorithm>
#include <array>
#include <future>
#include <unistd.h>

using namespace shardfit::runtime;

namespace {
class SingleProcess : public ProcessGroup {
  void post(const Parcel &parcel, std::function<void()>) override {
    fail("there is no rank ", parcel.peer);
  }
  void reportFailure(const std::string &) override {}
};
} // namespace

ProcessGroup &ProcessGroup::alone() {
  static SingleProcess process;
  return process;
}

void ProcessGroup::postAndWait(const Parcel &parcel) {
  if (parcel.bytes == 0)
    return;
  auto done = std::make_shared<std::promise<void>>();
  std::future<void> future = done->get_future();
  post(parcel, [done] { done->set_value(); });
  future.get();
}

void ProcessGroup::send(int64_t peer, std::span<const std::byte> data) {
  postAndWait({peer, Parcel::hostChannel, const_cast<std::byte *>(data.data()),
               std::ssize(data), /*isSend=*/true});
}

void ProcessGroup::receive(int64_t peer, std::span<std::byte> data) {
  postAndWait({peer, Parcel::hostChannel, data.data(), std::ssize(data)});
}

void ProcessGroup::sendText(int64_t peer, const std::string &text) {
  size_t size = text.size();
  send(peer, std::as_bytes(std::span(&size, 1)));
  send(peer, std::as_bytes(std::span(text)));
}

std::string ProcessGroup::receiveText(int64_t peer) {
  size_t size = 0;
  receive(peer, std::as_writable_bytes(std::span(&size, 1)));
  std::string text(size, '\0');
  receive(peer, std::as_writable_bytes(std::span(text)));
  return text;
}

std::vector<std::string> ProcessGroup::gather(const std::string &text) {
  if (!isRoot()) {
    sendText(0, text);
    return {};
  }
  std::vector<std::string> texts = {text};
  for (int64_t peer = 1; peer < size(); ++peer)
    texts.push_back(receiveText(peer));
  return texts;
}

std::string ProcessGroup::broadcast(const std::string &text) {
  if (!isRoot())
    return receiveText(0);
  for (int64_t peer = 1; peer < size(); ++peer)
    sendText(peer, text);
  return text;
}

std::vector<std::string> ProcessGroup::allGather(const std::string &text) {
  Packer pack;
  for (const std::string &part : gather(text))
    pack(part);
  std::string packed = broadcast(pack.bytes);
  Unpacker unpack(packed);
  std::vector<std::string> texts(size());
  for (std::string &part : texts)
    unpack(part);
  return texts;
}

bool ProcessGroup::isTrueOnAll(bool condition) {
  // An empty text takes one message less.
  std::string objections;
  for (const std::string &objection : gather(condition ? "" : "!"))
    objections += objection;
  return broadcast(objections).empty();
}

std::vector<int64_t> ProcessGroup::findRanksSharing(std::string_view resource) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::vector<std::string> keys = allGather(concat(host.data(), " ", resource));
  std::vector<int64_t> ranks;
  for (int64_t peer = 0; peer < size(); ++peer)
    if (keys[peer] == keys[rank()])
      ranks.push_back(peer);
  return ranks;
}
