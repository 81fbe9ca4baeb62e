#pragma once

#include <algorithm>

namespace smsim {

inline constexpr int kSmsPerTpc = 2;

// Where each SM sits: neighbouring SMs form a TPC, and TPCs are dealt over the GPCs in turn.
struct Topology {
  int sm_count = 0;
  int gpc_count = 0;  // each has at least one SM

  // A GPU too small to fill `gpcs` has fewer.
  static Topology of(int sms, int gpcs) { return {sms, std::min(gpcs, tpc_of(sms - 1) + 1)}; }

  static int tpc_of(int sm) { return sm / kSmsPerTpc; }
  int tpc_count() const { return tpc_of(sm_count - 1) + 1; }
  int gpc_of(int sm) const { return tpc_of(sm) % gpc_count; }
};

}  // namespace smsim
