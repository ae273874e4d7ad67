#include "paddle/device/job.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <thread>

#include "paddle/core/shape.h"
#include "paddle/device/device.h"
#include "paddle/device/open_mpi.h"

namespace oarlock::job {
namespace {

using std::chrono::microseconds;

// Calls that are under way, and the tensors that they use.
struct Transfer {
  std::vector<OpenMpi::Request> requests;
  Tensor input, output;
};

class Process {
 public:
  // Never destroyed: its thread and its exit handler outlive everything else.
  static Process& Get() {
    static auto* const process = new Process;
    return *process;
  }

  int rank() const { return rank_; }
  int size() const { return size_; }
  void Desert() { deserted_ = true; }

  OpenMpi::Comm CommunicatorOf(const std::vector<int>& ranks) {
    const std::lock_guard lock(mutex_);
    OpenMpi::Group all = nullptr;
    OpenMpi::Group chosen = nullptr;
    OpenMpi::Comm made = nullptr;
    mpi_.Comm_group(everyone_, &all);
    mpi_.Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &chosen);
    mpi_.Comm_create_group(everyone_, chosen, 0, &made);
    mpi_.Group_free(&chosen);
    mpi_.Group_free(&all);
    return made;
  }

  void Run(const Collective& collective, OpenMpi::Comm communicator) {
    std::unique_lock lock = Lock();
    Transfer transfer = Start(collective, communicator);
    if (!collective.background) return Finish(transfer, lock);
    background_.push_back(std::move(transfer));
    std::call_once(helped_, [this] { std::thread([this] { KeepMoving(); }).detach(); });
    started_.notify_one();
  }

  void Await(const Tensor& output) {
    std::unique_lock lock = Lock();
    const auto found =
        std::ranges::find_if(background_, [&](const Transfer& each) { return each.output.raw() == output.raw(); });
    if (found == background_.end()) return;
    Transfer transfer = std::move(*found);
    background_.erase(found);
    Finish(transfer, lock);
  }

  std::vector<Answer> RollCall(const Answer& own) {
    std::unique_lock lock = Lock();
    std::vector<Answer> all(size_);
    Transfer transfer{{nullptr}};
    mpi_.Iallgather(&own, sizeof(own), mpi_.byte, all.data(), sizeof(own), mpi_.byte, everyone_,
                    transfer.requests.data());
    Finish(transfer, lock, true);
    return all;
  }

 private:
  Process() {
    int running = 0;
    int threads = 0;
    mpi_.Initialized(&running);
    owns_library_ = running == 0;
    if (owns_library_) mpi_.Init_thread(nullptr, nullptr, OpenMpi::kThreadSerialized, &threads);
    mpi_.Query_thread(&threads);
    OARLOCK_CHECK(threads >= OpenMpi::kThreadSerialized, "MPI was initialised without support for threads");
    mpi_.Comm_dup(mpi_.world, &everyone_);
    mpi_.Comm_rank(everyone_, &rank_);
    mpi_.Comm_size(everyone_, &size_);
    on_exit([](int status, void* self) { static_cast<Process*>(self)->Leave(status); }, this);
  }

  std::unique_lock<std::mutex> Lock() {
    OARLOCK_CHECK(getpid() == id_, "a forked child cannot take part in its parent's job");
    return std::unique_lock(mutex_);
  }

  OpenMpi::Datatype TypeFor(DType type) const {
    static const std::map<DType, const char*> names{
        {DType::FP32, "ompi_mpi_float"},    {DType::FP64, "ompi_mpi_double"},   {DType::INT64, "ompi_mpi_int64_t"},
        {DType::INT32, "ompi_mpi_int32_t"}, {DType::INT16, "ompi_mpi_int16_t"}, {DType::INT8, "ompi_mpi_int8_t"},
        {DType::UINT8, "ompi_mpi_uint8_t"}};
    OARLOCK_CHECK(names.contains(type), "MPI cannot combine ", type);
    return mpi_.Find(names.at(type));
  }

  OpenMpi::Op OpFor(Collective::Combine combine) const {
    return mpi_.Find(std::array{"ompi_mpi_op_sum", "ompi_mpi_op_max", "ompi_mpi_op_min", "ompi_mpi_op_prod"}[combine]);
  }

  static int Count(size_t count) {
    OARLOCK_CHECK(count <= INT_MAX, "a rank's part of ", count, " is more than MPI can count");
    return static_cast<int>(count);
  }

  Transfer Start(const Collective& c, OpenMpi::Comm comm) const {
    Transfer transfer{{}, c.input != nullptr ? *c.input : Tensor(), c.output != nullptr ? *c.output : Tensor()};
    const auto request = [&] { return &transfer.requests.emplace_back(); };
    const Tensor& in = transfer.input;
    const Tensor& out = transfer.output;
    if (c.kind == Collective::kBarrier) {
      mpi_.Ibarrier(comm, request());
    } else if (c.kind == Collective::kReduceScatter) {
      mpi_.Ireduce_scatter_block(in.raw(), out.raw(), Count(out.numel()), TypeFor(out.type()), OpFor(c.combine), comm,
                                 request());
    } else if (c.input != nullptr) {
      const int part = Count(Bytes(out) / c.team->size());
      const auto exchange = c.kind == Collective::kAllGather ? mpi_.Iallgather : mpi_.Ialltoall;
      exchange(in.raw(), part, mpi_.byte, out.raw(), part, mpi_.byte, comm, request());
    } else {
      constexpr size_t kPiece = size_t{1} << 30;  // MPI counts in an int, and a table may be larger.
      for (size_t done = 0; done < Bytes(out); done += kPiece) {
        const size_t bytes = std::min(kPiece, Bytes(out) - done);
        c.kind == Collective::kBroadcast
            ? mpi_.Ibcast(BytesOf(out) + done, Count(bytes), mpi_.byte, c.root, comm, request())
            : mpi_.Iallreduce(OpenMpi::InPlace(), BytesOf(out) + done, Count(bytes / SizeOfType(out.type())),
                              TypeFor(out.type()), OpFor(c.combine), comm, request());
      }
    }
    return transfer;
  }

  bool Test(Transfer& transfer) const {
    std::erase_if(transfer.requests, [&](OpenMpi::Request request) {
      int done = 0;
      mpi_.Test(&request, &done, nullptr);
      return done != 0;
    });
    return transfer.requests.empty();
  }

  // MPI's own wait spins, which starves the others when there are more ranks than cores.
  void Finish(Transfer& transfer, std::unique_lock<std::mutex>& lock, bool may_be_long = false) {
    const auto start = std::chrono::steady_clock::now();
    while (!Test(transfer)) {
      lock.unlock();
      const auto pause = (std::chrono::steady_clock::now() - start) / 32;
      may_be_long&& pause > microseconds(100)
          ? std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(pause, microseconds(2000)))
          : std::this_thread::yield();
      lock.lock();
    }
  }

  // Open MPI moves data only while it is being called.
  [[noreturn]] void KeepMoving() {
    std::unique_lock lock(mutex_);
    while (true) {
      started_.wait(lock,
                    [&] { return !std::ranges::all_of(background_, [&](Transfer& each) { return Test(each); }); });
      started_.wait_for(lock, microseconds(250));
    }
  }

  // The launcher ends a job when a process exits without MPI_Finalize.
  void Leave(int status) {
    int ended = 0;
    if (getpid() != id_ || (mpi_.Finalized(&ended), ended != 0)) return;
    if (status != 0 || deserted_) {
      std::fprintf(stderr, "rank %d of %d has failed, so the job ends\n", rank_, size_);
      return;
    }
    std::fflush(nullptr);
    const auto running = [](const Answer& answer) { return answer != Answer{}; };
    while (std::ranges::any_of(RollCall({}), running)) continue;
    const std::lock_guard lock(mutex_);
    if (owns_library_) mpi_.Finalize();
  }

  const OpenMpi mpi_;
  const pid_t id_ = getpid();
  bool owns_library_ = false;
  std::atomic<bool> deserted_ = false;
  OpenMpi::Comm everyone_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  std::once_flag helped_;
  std::mutex mutex_;  // Guards the library and the rest.
  std::condition_variable started_;
  std::list<Transfer> background_;
};

class ProcessTeam final : public Team {
 public:
  ProcessTeam(int rank, const std::vector<int>& ranks)
      : Team(rank, static_cast<int>(ranks.size())),
        communicators_{Process::Get().CommunicatorOf(ranks), Process::Get().CommunicatorOf(ranks)} {}

  void Run(const Collective& collective) override {
    Process::Get().Run(collective, communicators_[collective.background ? 1 : 0]);
  }
  void Await(const Tensor& output) override { Process::Get().Await(output); }

 private:
  // Background work has its own, since ranks whose layers go unused start their buckets at different points.
  std::array<OpenMpi::Comm, 2> communicators_;
};

}  // namespace

int Rank() { return Process::Get().rank(); }

int Size() { return Process::Get().size(); }

Team& TeamOf(const std::vector<int>& ranks) {
  static auto* const teams = new std::map<std::vector<int>, ProcessTeam>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto found = teams->find(ranks); found != teams->end()) return found->second;
  for (const int rank : ranks) {
    OARLOCK_CHECK(rank >= 0 && rank < Size() && std::ranges::count(ranks, rank) == 1, "rank ", rank,
                  " is repeated, or is not one of the job's ", Size());
  }
  const auto own = std::ranges::find(ranks, Rank());
  OARLOCK_CHECK(own != ranks.end(), "rank ", Rank(), " is not in the team");
  return teams->try_emplace(ranks, static_cast<int>(own - ranks.begin()), ranks).first->second;
}

std::vector<Answer> RollCall(const Answer& own) { return Process::Get().RollCall(own); }

void Desert() { Process::Get().Desert(); }

}  // namespace oarlock::job
