// Stands in for AMD's SMI library of the major version VERSION, with CARDS cards. The first is like an MI300, which
// reports its engines by partition. The second is like a Radeon, and the third answers nothing.
#include <stdint.h>
#include <string.h>

#if VERSION >= 27
typedef uint64_t counter;
#else
typedef uint32_t counter;
#endif

// The start of the table of metrics. Fields that waveport does not read are joined into arrays.
struct metrics {
  uint16_t header[2], temperatures[6], activities[3], average_power;
  uint64_t energy_and_time[2];
  uint16_t average_clocks[7], graphics_clock, soc_clock, memory_clock, video_clocks[4];
  uint32_t throttling;
  uint16_t fan, pcie_width, pcie_speed;
  counter activity_sums[2];
  uint16_t memory_temperatures[4];
  uint64_t firmware_time;
  uint16_t voltages[3];
  uint64_t more_throttling;
  uint16_t current_power, video[4];
  uint32_t clock_locks;
  uint16_t xgmi_width, xgmi_speed;
  uint64_t pcie_counts[5], xgmi_counts[16];
  uint16_t graphics_clocks[8], other_clocks[12], jpeg[32];
  counter pcie_refusals[2];
  uint64_t residencies[6];
  uint16_t partitions;
  struct {
    uint32_t graphics[8];
    uint16_t jpeg[VERSION >= 26 ? 40 : 32], video[4];
    uint64_t sums[8];
  } partition;
};

enum { NOT_SUPPORTED = 2, NO_DRIVER = 34 };

int amdsmi_init(uint64_t flags) { return CARDS < 0 || flags != 2 ? NO_DRIVER : 0; }
int amdsmi_shut_down(void) { return 0; }

int amdsmi_status_code_to_string(int status, const char **words) {
  *words = status == NO_DRIVER ? "the driver is not loaded." : "another fault";
  return 0;
}

int amdsmi_get_socket_handles(uint32_t *count, intptr_t *sockets) {
  for (uint32_t at = 0; sockets && at < *count; ++at) sockets[at] = at + 1;
  *count = CARDS;
  return 0;
}

int amdsmi_get_processor_handles(intptr_t socket, uint32_t *count, intptr_t *cards) {
  if (cards) *cards = socket;
  *count = 1;
  return 0;
}

int amdsmi_get_gpu_device_bdf(intptr_t card, uint64_t *address) {
  *address = 1 << 16 | (0xc0 + card) << 8 | 2 << 3 | 1;
  return 0;
}

int amdsmi_get_gpu_memory_total(intptr_t card, int kind, uint64_t *bytes) {
  *bytes = 192ull << 30;
  return card == 3 || kind ? NOT_SUPPORTED : 0;
}

int amdsmi_get_gpu_memory_usage(intptr_t card, int kind, uint64_t *bytes) {
  *bytes = (uint64_t)card << 29;
  return card == 3 || kind ? NOT_SUPPORTED : 0;
}

int amdsmi_get_gpu_metrics_info(intptr_t card, struct metrics *table) {
  memset(table, card == 3 ? 0 : 0xff, sizeof *table);
  if (card == 1) {
    table->graphics_clocks[0] = 2100, table->memory_clock = 1300, table->current_power = 140;
    table->partition.video[0] = table->partition.jpeg[0] = 0, table->xgmi_width = 16;
  } else if (card == 2) {
    table->graphics_clock = 500, table->average_power = 30, table->pcie_width = 16, table->jpeg[0] = 0;
  }
  return card == 3 ? NOT_SUPPORTED : 0;
}
