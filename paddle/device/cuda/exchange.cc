#include "paddle/device/cuda/exchange.h"

#include <dlfcn.h>
#include <nccl.h>

#include <cstring>
#include <map>

#include "paddle/core/shape.h"

// NCCL's function of that name, with the type that its header gives it.
#define OARLOCK_NCCL(name) reinterpret_cast<decltype(&(name))>(Find(#name))

namespace oarlock::cuda {
namespace {

void* Find(const char* name) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, name) : nullptr;
  OARLOCK_CHECK(address != nullptr, "several GPUs need NCCL 2.7 or later, as libnccl.so.2");
  return address;
}

void Check(ncclResult_t status, const char* action) {
  OARLOCK_CHECK(status == ncclSuccess, "NCCL could not ", action, ": ", OARLOCK_NCCL(ncclGetErrorString)(status),
                "; NCCL_DEBUG=WARN tells more");
}

// A member's communicators, by GPU. They are never destroyed, since that may wait for members that have failed.
ncclComm_t CommunicatorOf(Team& team) {
  using Communicators = std::map<int, ncclComm_t>;
  if (!team.channel) team.channel = std::make_shared<Communicators>();
  int gpu = 0;
  cuda::Check(cudaGetDevice(&gpu), "tell the current GPU");
  ncclComm_t& communicator = (*static_cast<Communicators*>(team.channel.get()))[gpu];
  if (communicator != nullptr) return communicator;
  ncclUniqueId id{};
  if (team.rank() == 0) Check(OARLOCK_NCCL(ncclGetUniqueId)(&id), "name a communicator");
  std::vector<int64_t> words(sizeof(id) / sizeof(int64_t));
  std::memcpy(words.data(), &id, sizeof(id));
  std::memcpy(&id, team.Gather(words).data(), sizeof(id));
  Check(OARLOCK_NCCL(ncclCommInitRank)(&communicator, team.size(), id, team.rank()), "join the other GPUs");
  return communicator;
}

ncclDataType_t TypeFor(DType type) {
  static const std::map<DType, ncclDataType_t> types{
      {DType::FP32, ncclFloat32}, {DType::FP64, ncclFloat64}, {DType::INT32, ncclInt32}, {DType::INT64, ncclInt64}};
  OARLOCK_CHECK(types.contains(type), "NCCL is not asked to combine ", type);
  return types.at(type);
}

}  // namespace

void IssueCollective(const Collective& collective, const void* input, void* output, cudaStream_t stream) {
  ncclComm_t comm = CommunicatorOf(*collective.team);
  const Tensor& result = *collective.output;
  const ncclRedOp_t combine = std::array{ncclSum, ncclMax, ncclMin, ncclProd}[collective.combine];
  const size_t part = Bytes(result) / collective.team->size();
  switch (collective.kind) {
    case Collective::kAllReduce:
      return Check(
          OARLOCK_NCCL(ncclAllReduce)(input, output, result.numel(), TypeFor(result.type()), combine, comm, stream),
          "all-reduce");
    case Collective::kReduceScatter:
      return Check(
          OARLOCK_NCCL(ncclReduceScatter)(input, output, result.numel(), TypeFor(result.type()), combine, comm, stream),
          "reduce-scatter");
    case Collective::kBroadcast:
      return Check(OARLOCK_NCCL(ncclBroadcast)(input, output, Bytes(result), ncclUint8, collective.root, comm, stream),
                   "broadcast");
    case Collective::kAllGather:
      return Check(OARLOCK_NCCL(ncclAllGather)(input, output, part, ncclUint8, comm, stream), "all-gather");
    default:
      Check(OARLOCK_NCCL(ncclGroupStart)(), "begin an all-to-all");
      for (int peer = 0; peer < collective.team->size(); ++peer) {
        const char* sent = static_cast<const char*>(input) + peer * part;
        char* received = static_cast<char*>(output) + peer * part;
        Check(OARLOCK_NCCL(ncclSend)(sent, part, ncclUint8, peer, comm, stream), "send");
        Check(OARLOCK_NCCL(ncclRecv)(received, part, ncclUint8, peer, comm, stream), "receive");
      }
      Check(OARLOCK_NCCL(ncclGroupEnd)(), "end an all-to-all");
  }
}

}  // namespace oarlock::cuda
