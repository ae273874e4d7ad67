// A library that is preloaded into the mpirun of a job on one host. mpirun always listens for other hosts on every
// address, and has no setting against that, so this turns "any address" into the loopback address.
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int bind(int socket, const sockaddr* address, socklen_t length) noexcept {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } narrowed{};
  std::memcpy(&narrowed, address, std::min<size_t>(length, sizeof(narrowed)));
  if (narrowed.any.sa_family == AF_INET && narrowed.v4.sin_addr.s_addr == htonl(INADDR_ANY)) {
    narrowed.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = &narrowed.any;
  } else if (narrowed.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&narrowed.v6.sin6_addr)) {
    narrowed.v6.sin6_addr = in6addr_loopback;
    address = &narrowed.any;
  }
  return static_cast<int>(syscall(SYS_bind, socket, address, length));
}
