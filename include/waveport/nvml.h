// NVML's common queries, from HIP and from the files that AMD's kernel driver keeps for each GPU. Nothing has to be linked.
//
// A query whose file the GPU lacks returns "not supported", as NVML's do. This header is also C.
#pragma once

#include <glob.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <sys/time.h>
#include <waveport/arch.h>

typedef enum {
    WP_NVML_SUCCESS = 0,
    WP_NVML_ERROR_UNINITIALIZED = 1,
    WP_NVML_ERROR_INVALID_ARGUMENT = 2,
    WP_NVML_ERROR_NOT_SUPPORTED = 3,
    WP_NVML_ERROR_NO_PERMISSION = 4,
    WP_NVML_ERROR_NOT_FOUND = 6,
    WP_NVML_ERROR_INSUFFICIENT_SIZE = 7,
    WP_NVML_ERROR_DRIVER_NOT_LOADED = 9,
    WP_NVML_ERROR_UNKNOWN = 999
} wp_nvmlReturn_t;

typedef enum { WP_NVML_CLOCK_GRAPHICS, WP_NVML_CLOCK_SM, WP_NVML_CLOCK_MEM } wp_nvmlClockType_t;
typedef enum { WP_NVML_TEMPERATURE_GPU } wp_nvmlTemperatureSensors_t;
typedef enum { WP_NVML_TEMPERATURE_THRESHOLD_SHUTDOWN, WP_NVML_TEMPERATURE_THRESHOLD_SLOWDOWN } wp_nvmlTemperatureThresholds_t;
typedef enum { WP_NVML_GPU_UTILIZATION_SAMPLES = 1, WP_NVML_MEMORY_UTILIZATION_SAMPLES } wp_nvmlSamplingType_t;
typedef enum { WP_NVML_VALUE_TYPE_DOUBLE, WP_NVML_VALUE_TYPE_UNSIGNED_INT } wp_nvmlValueType_t;
typedef enum { WP_NVML_FEATURE_DISABLED, WP_NVML_FEATURE_ENABLED } wp_nvmlEnableState_t;
typedef enum { WP_NVML_PSTATE_0 = 0, WP_NVML_PSTATE_15 = 15, WP_NVML_PSTATE_UNKNOWN = 32 } wp_nvmlPstates_t;

typedef enum {
    WP_NVML_COMPUTEMODE_DEFAULT,
    WP_NVML_COMPUTEMODE_EXCLUSIVE_THREAD,
    WP_NVML_COMPUTEMODE_PROHIBITED,
    WP_NVML_COMPUTEMODE_EXCLUSIVE_PROCESS
} wp_nvmlComputeMode_t;

enum {
    WP_NVML_DEVICE_NAME_BUFFER_SIZE = 64,
    WP_NVML_DEVICE_NAME_V2_BUFFER_SIZE = 96,
    WP_NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32,
    WP_NVML_DEVICE_UUID_BUFFER_SIZE = 80,
    WP_NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    WP_NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80
};

#define wp_nvmlClocksThrottleReasonNone 0x0ULL
#define wp_nvmlClocksThrottleReasonSwPowerCap 0x4ULL
#define wp_nvmlClocksThrottleReasonSwThermalSlowdown 0x20ULL
#define wp_nvmlClocksThrottleReasonHwThermalSlowdown 0x40ULL
#define wp_nvmlClocksThrottleReasonHwPowerBrakeSlowdown 0x80ULL
#define wp_nvmlClocksThrottleReasonAll 0x1ffULL

// Its value is one more than HIP's number for the device.
typedef struct wp_nvmlDevice_st *wp_nvmlDevice_t;

typedef struct {
    unsigned long long total, free, used;
} wp_nvmlMemory_t;

typedef struct {
    unsigned gpu, memory;
} wp_nvmlUtilization_t;

typedef struct {
    unsigned long long timeStamp;
    union {
        double dVal;
        unsigned uiVal;
    } sampleValue;
} wp_nvmlSample_t;

typedef struct {
    char busIdLegacy[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    char busId[WP_NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
} wp_nvmlPciInfo_t;

// How many more times the program has called nvmlInit than nvmlShutdown. It is weak so that all files share it.
__attribute__((weak, visibility("default"))) int wp_detail_nvml_users;

static inline int wp_detail_ordinal(wp_nvmlDevice_t device) { return (int)(size_t)device - 1; }

static inline wp_nvmlReturn_t wp_detail_nvml_status(hipError_t status) {
    return status == hipSuccess ? WP_NVML_SUCCESS : WP_NVML_ERROR_INVALID_ARGUMENT;
}

// Reads the number in the first of the GPU's files that matches `pattern`, in units of `unit`.
static inline wp_nvmlReturn_t wp_detail_read_sensor(wp_nvmlDevice_t device, const char *pattern, double unit, unsigned *value) {
    char bus[32], path[128];
    double number;
    glob_t found;
    if (!value || hipDeviceGetPCIBusId(bus, sizeof bus, wp_detail_ordinal(device)) != hipSuccess)
        return WP_NVML_ERROR_INVALID_ARGUMENT;
    snprintf(path, sizeof path, "/sys/bus/pci/drivers/amdgpu/%s/%s", bus, pattern);
    FILE *const file = glob(path, 0, NULL, &found) == 0 ? fopen(found.gl_pathv[0], "r") : NULL;
    const int is_read = file && fscanf(file, "%lf", &number) == 1;
    if (file) fclose(file);
    globfree(&found);
    if (is_read) *value = (unsigned)(number / unit + 0.5);
    return is_read ? WP_NVML_SUCCESS : WP_NVML_ERROR_NOT_SUPPORTED;
}

static inline const char *wp_nvmlErrorString(wp_nvmlReturn_t status) {
    switch (status) {
    case WP_NVML_SUCCESS: return "Success";
    case WP_NVML_ERROR_UNINITIALIZED: return "Uninitialized";
    case WP_NVML_ERROR_INVALID_ARGUMENT: return "Invalid Argument";
    case WP_NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case WP_NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case WP_NVML_ERROR_NOT_FOUND: return "Not Found";
    case WP_NVML_ERROR_INSUFFICIENT_SIZE: return "Insufficient Size";
    case WP_NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    default: return "Unknown Error";
    }
}

static inline wp_nvmlReturn_t wp_nvmlInit(void) {
    if (hipInit(0) != hipSuccess) return WP_NVML_ERROR_DRIVER_NOT_LOADED;
    __atomic_add_fetch(&wp_detail_nvml_users, 1, __ATOMIC_RELAXED);
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlShutdown(void) {
    if (__atomic_load_n(&wp_detail_nvml_users, __ATOMIC_RELAXED) <= 0) return WP_NVML_ERROR_UNINITIALIZED;
    __atomic_sub_fetch(&wp_detail_nvml_users, 1, __ATOMIC_RELAXED);
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetCount(unsigned *count) {
    if (__atomic_load_n(&wp_detail_nvml_users, __ATOMIC_RELAXED) <= 0) return WP_NVML_ERROR_UNINITIALIZED;
    return wp_detail_nvml_status(hipGetDeviceCount((int *)count));
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetHandleByIndex(unsigned index, wp_nvmlDevice_t *device) {
    unsigned count;
    const wp_nvmlReturn_t status = wp_nvmlDeviceGetCount(&count);
    if (status != WP_NVML_SUCCESS) return status;
    if (!device || index >= count) return WP_NVML_ERROR_INVALID_ARGUMENT;
    *device = (wp_nvmlDevice_t)((size_t)index + 1);
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetIndex(wp_nvmlDevice_t device, unsigned *index) {
    if (!device || !index) return WP_NVML_ERROR_INVALID_ARGUMENT;
    *index = (unsigned)wp_detail_ordinal(device);
    return WP_NVML_SUCCESS;
}

// The numbers of the product stay zero where the driver has no files.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetPciInfo(wp_nvmlDevice_t device, wp_nvmlPciInfo_t *pci) {
    unsigned vendor = 0, product = 0, maker = 0, board = 0;
    if (!pci || hipDeviceGetPCIBusId(pci->busIdLegacy, sizeof pci->busIdLegacy, wp_detail_ordinal(device)) != hipSuccess ||
        sscanf(pci->busIdLegacy, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device) != 3)
        return WP_NVML_ERROR_INVALID_ARGUMENT;
    snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:%02X.0", pci->domain, pci->bus, pci->device);
    wp_detail_read_sensor(device, "vendor", 1, &vendor), wp_detail_read_sensor(device, "device", 1, &product);
    wp_detail_read_sensor(device, "subsystem_vendor", 1, &maker), wp_detail_read_sensor(device, "subsystem_device", 1, &board);
    pci->pciDeviceId = product << 16 | vendor, pci->pciSubSystemId = board << 16 | maker;
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetHandleByPciBusId(const char *bus_id, wp_nvmlDevice_t *device) {
    unsigned domain, bus, slot;
    wp_nvmlPciInfo_t pci;
    if (!bus_id || !device || sscanf(bus_id, "%x:%x:%x", &domain, &bus, &slot) != 3) return WP_NVML_ERROR_INVALID_ARGUMENT;
    for (unsigned index = 0; wp_nvmlDeviceGetHandleByIndex(index, device) == WP_NVML_SUCCESS; ++index)
        if (wp_nvmlDeviceGetPciInfo(*device, &pci) == WP_NVML_SUCCESS && pci.domain == domain && pci.bus == bus && pci.device == slot)
            return WP_NVML_SUCCESS;
    return WP_NVML_ERROR_NOT_FOUND;
}

static inline wp_nvmlReturn_t wp_detail_nvml_text(int length, unsigned room) {
    return (unsigned)length < room ? WP_NVML_SUCCESS : WP_NVML_ERROR_INSUFFICIENT_SIZE;
}

// HIP's identifier is sixteen hexadecimal digits.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetUUID(wp_nvmlDevice_t device, char *text, unsigned room) {
    hipDeviceProp_t properties;
    if (!text || hipGetDeviceProperties(&properties, wp_detail_ordinal(device)) != hipSuccess) return WP_NVML_ERROR_INVALID_ARGUMENT;
    return wp_detail_nvml_text(snprintf(text, room, "GPU-%.16s", properties.uuid.bytes), room);
}

static inline wp_nvmlReturn_t wp_nvmlSystemGetDriverVersion(char *text, unsigned room) {
    int version;
    if (!text || hipDriverGetVersion(&version) != hipSuccess) return WP_NVML_ERROR_INVALID_ARGUMENT;
    return wp_detail_nvml_text(snprintf(text, room, "%d.%d.%d", version / 10000000, version / 100000 % 100, version % 100000), room);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetCudaComputeCapability(wp_nvmlDevice_t device, int *major, int *minor) {
    if (!device || !major || !minor) return WP_NVML_ERROR_INVALID_ARGUMENT;
    *major = WP_CAPABILITY_MAJOR, *minor = WP_CAPABILITY_MINOR;
    return WP_NVML_SUCCESS;
}

// Any process may use an AMD GPU.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetComputeMode(wp_nvmlDevice_t device, wp_nvmlComputeMode_t *mode) {
    if (!device || !mode) return WP_NVML_ERROR_INVALID_ARGUMENT;
    *mode = WP_NVML_COMPUTEMODE_DEFAULT;
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetEccMode(wp_nvmlDevice_t device, wp_nvmlEnableState_t *now, wp_nvmlEnableState_t *next) {
    int is_enabled;
    if (!now || !next || hipDeviceGetAttribute(&is_enabled, hipDeviceAttributeEccEnabled, wp_detail_ordinal(device)) != hipSuccess)
        return WP_NVML_ERROR_INVALID_ARGUMENT;
    *now = *next = is_enabled ? WP_NVML_FEATURE_ENABLED : WP_NVML_FEATURE_DISABLED;
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetCurrPcieLinkWidth(wp_nvmlDevice_t device, unsigned *lanes) {
    return wp_detail_read_sensor(device, "current_link_width", 1, lanes);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetMaxPcieLinkWidth(wp_nvmlDevice_t device, unsigned *lanes) {
    return wp_detail_read_sensor(device, "max_link_width", 1, lanes);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetName(wp_nvmlDevice_t device, char *name, unsigned room) {
    return wp_detail_nvml_status(hipDeviceGetName(name, (int)room, wp_detail_ordinal(device)));
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetMemoryInfo(wp_nvmlDevice_t device, wp_nvmlMemory_t *memory) {
    int current;
    size_t unused, total;
    if (!memory || hipGetDevice(&current) != hipSuccess || hipSetDevice(wp_detail_ordinal(device)) != hipSuccess)
        return WP_NVML_ERROR_INVALID_ARGUMENT;
    const hipError_t status = hipMemGetInfo(&unused, &total);
    if (hipSetDevice(current) != hipSuccess || status != hipSuccess) return WP_NVML_ERROR_UNKNOWN;
    memory->total = total, memory->free = unused, memory->used = total - unused;
    return WP_NVML_SUCCESS;
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetMaxClockInfo(wp_nvmlDevice_t device, wp_nvmlClockType_t clock, unsigned *megahertz) {
    const hipDeviceAttribute_t rate = clock == WP_NVML_CLOCK_MEM ? hipDeviceAttributeMemoryClockRate : hipDeviceAttributeClockRate;
    const hipError_t status = hipDeviceGetAttribute((int *)megahertz, rate, wp_detail_ordinal(device));
    if (status == hipSuccess) *megahertz /= 1000;
    return wp_detail_nvml_status(status);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetClockInfo(wp_nvmlDevice_t device, wp_nvmlClockType_t clock, unsigned *megahertz) {
    return wp_detail_read_sensor(device, clock == WP_NVML_CLOCK_MEM ? "hwmon/*/freq2_input" : "hwmon/*/freq1_input", 1e6, megahertz);
}

// A GPU has either an average or a present value.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetPowerUsage(wp_nvmlDevice_t device, unsigned *milliwatts) {
    return wp_detail_read_sensor(device, "hwmon/*/power1_[ai]*", 1e3, milliwatts);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetPowerManagementLimit(wp_nvmlDevice_t device, unsigned *milliwatts) {
    return wp_detail_read_sensor(device, "hwmon/*/power1_cap", 1e3, milliwatts);
}

// The sensor is that of the die's edge, or of its hottest spot where the GPU has only that.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetTemperature(wp_nvmlDevice_t device, wp_nvmlTemperatureSensors_t sensor, unsigned *celsius) {
    (void)sensor;
    return wp_detail_read_sensor(device, "hwmon/*/temp[12]_input", 1e3, celsius);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetTemperatureThreshold(wp_nvmlDevice_t device, wp_nvmlTemperatureThresholds_t threshold,
                                                                   unsigned *celsius) {
    const int slows = threshold == WP_NVML_TEMPERATURE_THRESHOLD_SLOWDOWN;
    return wp_detail_read_sensor(device, slows ? "hwmon/*/temp[12]_crit" : "hwmon/*/temp[12]_emergency", 1e3, celsius);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetFanSpeed(wp_nvmlDevice_t device, unsigned *percent) {
    return wp_detail_read_sensor(device, "hwmon/*/pwm1", 2.55, percent);
}

static inline wp_nvmlReturn_t wp_nvmlDeviceGetUtilizationRates(wp_nvmlDevice_t device, wp_nvmlUtilization_t *percent) {
    if (!percent) return WP_NVML_ERROR_INVALID_ARGUMENT;
    const wp_nvmlReturn_t status = wp_detail_read_sensor(device, "gpu_busy_percent", 1, &percent->gpu);
    return status == WP_NVML_SUCCESS ? wp_detail_read_sensor(device, "mem_busy_percent", 1, &percent->memory) : status;
}

// The driver keeps no history, so the one sample is the present.
static inline wp_nvmlReturn_t wp_nvmlDeviceGetSamples(wp_nvmlDevice_t device, wp_nvmlSamplingType_t kind, unsigned long long since,
                                                      wp_nvmlValueType_t *type, unsigned *count, wp_nvmlSample_t *samples) {
    struct timeval now;
    (void)since;
    if (!type || !count || (samples && *count == 0)) return WP_NVML_ERROR_INVALID_ARGUMENT;
    *type = WP_NVML_VALUE_TYPE_UNSIGNED_INT, *count = 1;
    if (!samples) return WP_NVML_SUCCESS;
    gettimeofday(&now, NULL);
    samples->timeStamp = now.tv_sec * 1000000ull + now.tv_usec;
    return wp_detail_read_sensor(device, kind == WP_NVML_GPU_UTILIZATION_SAMPLES ? "gpu_busy_percent" : "mem_busy_percent", 1,
                                 &samples->sampleValue.uiVal);
}

// AMD's driver has no file for these, or one whose meaning is not NVML's.
#define WP_NOT_SUPPORTED(name, ...)                                                                  \
    static inline wp_nvmlReturn_t wp_nvmlDevice##name(wp_nvmlDevice_t device, __VA_ARGS__) {         \
        return device ? WP_NVML_ERROR_NOT_SUPPORTED : WP_NVML_ERROR_INVALID_ARGUMENT;                \
    }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
WP_NOT_SUPPORTED(GetCurrentClocksThrottleReasons, unsigned long long *reasons)
WP_NOT_SUPPORTED(GetTotalEnergyConsumption, unsigned long long *millijoules)
WP_NOT_SUPPORTED(GetPerformanceState, wp_nvmlPstates_t *state)
WP_NOT_SUPPORTED(GetApplicationsClock, wp_nvmlClockType_t clock, unsigned *megahertz)
WP_NOT_SUPPORTED(SetApplicationsClocks, unsigned of_memory, unsigned of_graphics)
WP_NOT_SUPPORTED(SetComputeMode, wp_nvmlComputeMode_t mode)
#pragma GCC diagnostic pop
#undef WP_NOT_SUPPORTED
