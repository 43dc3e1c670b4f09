// The handles of hipBLAS and hipBLASLt that the port of cuBLASLt works with.
#pragma once

#include <waveport/blas.h>
#include <mutex>
#include <vector>

#if __has_include(<hipblaslt/hipblaslt.h>) && !defined(WP_NO_HIPBLASLT)
#define WP_DETAIL_HAS_HIPBLASLT
#  include <hipblaslt/hipblaslt.h>
#endif

namespace waveport {
namespace lt {

// A handle has a workspace, and so serves one stream. Any thread may multiply, so one mutex guards them.
class Handles {
public:
    static Handles &shared() {
        // It is never destroyed, so that the destructors of the program's own variables can still use it.
        static Handles *const handles = new Handles;
        return *handles;
    }

    // A handle is made at once, since that is not allowed while a stream is being captured.
    wp_cublasStatus_t add_user() {
        const std::lock_guard<std::mutex> lock(mutex_);
        const wp_cublasStatus_t status = add_spare();
        users_ += status == WP_CUBLAS_STATUS_SUCCESS;
        return status;
    }

    void remove_user() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (--users_ > 0) return;
        for (const Entry &entry : entries_) {
            hipblasDestroy(entry.handle);
#ifdef WP_DETAIL_HAS_HIPBLASLT
            if (entry.lt_handle) hipblasLtDestroy(entry.lt_handle);
#endif
        }
        entries_.clear();
    }

    template <class Call>
    wp_cublasStatus_t with_handle(hipStream_t stream, Call call) {
        const std::lock_guard<std::mutex> lock(mutex_);
        const int device = current_device();
        Entry *found = nullptr;
        for (Entry &entry : entries_)
            if (!found && entry.device == device && (entry.is_spare || entry.stream == stream)) found = &entry;
        const wp_cublasStatus_t status = found ? WP_CUBLAS_STATUS_SUCCESS : add_spare();
        if (status != WP_CUBLAS_STATUS_SUCCESS) return status;
        Entry &entry = found ? *found : entries_.back();
        entry.is_spare = false, entry.stream = stream;
        hipblasSetStream(entry.handle, stream);
        return call(entry.handle, entry.lt_handle);
    }

private:
    struct Entry {
        hipblasHandle_t handle;
        // It is null where hipBLASLt is missing, or does not serve the device.
        void *lt_handle;
        int device;
        bool is_spare;
        hipStream_t stream;
    };

    std::mutex mutex_;
    std::vector<Entry> entries_;
    int users_ = 0;

    static int current_device() {
        int device = 0;
        return hipGetDevice(&device) == hipSuccess ? device : -1;
    }

    wp_cublasStatus_t add_spare() {
        const int device = current_device();
        for (const Entry &entry : entries_)
            if (entry.is_spare && entry.device == device) return WP_CUBLAS_STATUS_SUCCESS;
        hipblasHandle_t handle;
        void *lt_handle = nullptr;
        const wp_cublasStatus_t status = wp_detail_blas_status(hipblasCreate(&handle));
        if (status != WP_CUBLAS_STATUS_SUCCESS) return status;
#ifdef WP_DETAIL_HAS_HIPBLASLT
        if (hipblasLtCreate(&lt_handle) != HIPBLAS_STATUS_SUCCESS) lt_handle = nullptr;
#endif
        entries_.push_back({handle, lt_handle, device, true, nullptr});
        return status;
    }
};

}  // namespace lt
}  // namespace waveport
