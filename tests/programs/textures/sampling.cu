// Fetches at seeded random places, at edges and far outside, over shapes, formats and modes. Each line is a digest of
// the results' bits.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int SAMPLES = 192;
enum Fetch { INDEX, LINE, PLANE, VOLUME, LINES, PLANES, CUBES, GATHER };

struct Place {
    float x, y, z, level;
    int layer;
};

// A negative level stands for the form that takes none.
__global__ void sample(cudaTextureObject_t texture, Fetch fetch, const Place *places, float4 *out) {
    const Place p = places[threadIdx.x];
    float4 &texel = out[threadIdx.x];
    switch (fetch) {
    case INDEX: texel = tex1Dfetch<float4>(texture, p.layer); break;
    case LINE: texel = tex1D<float4>(texture, p.x); break;
    case PLANE: texel = p.level < 0 ? tex2D<float4>(texture, p.x, p.y) : tex2DLod<float4>(texture, p.x, p.y, p.level); break;
    case VOLUME: texel = p.level < 0 ? tex3D<float4>(texture, p.x, p.y, p.z) : tex3DLod<float4>(texture, p.x, p.y, p.z, p.level); break;
    case LINES: texel = tex1DLayered<float4>(texture, p.x, p.layer); break;
    case PLANES: tex2DLayered(&texel, texture, p.x, p.y, p.layer); break;
    case CUBES: texel = texCubemapLayered<float4>(texture, p.x, p.y, p.z, p.layer); break;
    case GATHER: texel = tex2Dgather<float4>(texture, p.x, p.y, p.layer & 3); break;
    }
}

unsigned state = 1;
unsigned random(unsigned count) { return unsigned((state = state * 1664525u + 1013904223u) * 1ull * count >> 32); }

float coordinate(size_t size, bool is_normalized) {
    const float odd[] = {0, -0.0f, NAN, INFINITY, -INFINITY, -1e-40f, -1e-20f, 3e9f, -1e30f, 1};
    const int texels = size ? int(size) : 1, kind = random(8);
    if (kind == 0) return odd[random(10)];
    // Half lie within a few bits of a place where a weight changes.
    const int texel = int(random(3 * texels)) - texels;
    const double at = texel + (kind < 4 ? random(1 << 20) / double(1 << 20) : random(512) / 512.0);
    float value = float(is_normalized ? at / texels : at);
    for (int steps = random(3); steps > 0; --steps) value = nextafterf(value, kind % 2 ? 1e9f : -1e9f);
    return value;
}

struct Format {
    const char *name;
    int bits;
    cudaChannelFormatKind kind;
    bool is_normalized, is_srgb, has_any_bits;
};

std::vector<char> random_texels(const Format &format, size_t channels) {
    std::vector<char> bytes(channels * format.bits / 8);
    for (size_t channel = 0; channel < channels; ++channel) {
        const unsigned odd[] = {0, 0x80008000, 0x7f807c00, 0xff80fc00, 0x7fc17e01, 0x80018001, 0x7f7f7bff, 0x00800400};
        unsigned word = random(~0u);
        if (format.has_any_bits && random(4) == 0) word = odd[random(8)] & (format.bits == 32 ? 0xffff0000 : 0xffff);
        else if (format.kind == cudaChannelFormatKindFloat && format.bits == 32) word = (word & 0x83ffffff) | 0x3c000000;
        memcpy(&bytes[channel * format.bits / 8], &word, format.bits / 8);
    }
    return bytes;
}

struct Shape {
    const char *name;
    Fetch fetch;
    cudaResourceType memory;
    size_t width, height, depth;
    unsigned flags;
};

void fill(cudaArray_t array, const Format &format, int channels) {
    cudaMemcpy3DParms copy = {};
    cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array);
    cudaExtent &size = copy.extent;
    size.height += !size.height, size.depth += !size.depth;
    std::vector<char> texels = random_texels(format, size.width * size.height * size.depth * channels);
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), size.width * channels * format.bits / 8, size.width, size.height);
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
}

cudaResourceDesc resource_for(const Shape &shape, const Format &format, int channels) {
    const int bits = format.bits;
    const auto desc = cudaCreateChannelDesc(bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, format.kind);
    const cudaExtent extent = make_cudaExtent(shape.width, shape.height, shape.depth);
    cudaResourceDesc resource = {};
    resource.resType = shape.memory;
    if (shape.memory == cudaResourceTypeArray) {
        cudaMalloc3DArray(&resource.res.array.array, &desc, extent, shape.flags);
        fill(resource.res.array.array, format, channels);
    } else if (shape.memory == cudaResourceTypeMipmappedArray) {
        cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &desc, extent, 4, shape.flags);
        for (int level = 0; level < 4; ++level) {
            cudaArray_t array;
            cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level);
            fill(array, format, channels);
        }
    } else {
        const std::vector<char> texels = random_texels(format, 256 * 8 * 8 / bits);
        void *memory;
        cudaMalloc(&memory, texels.size());
        cudaMemcpy(memory, texels.data(), texels.size(), cudaMemcpyHostToDevice);
        if (shape.memory == cudaResourceTypeLinear) resource.res.linear = {memory, desc, shape.width * channels * bits / 8};
        else resource.res.pitch2D = {memory, desc, shape.width, shape.height, 256};
    }
    return resource;
}

cudaTextureDesc random_sampling(const Format &format, bool is_mipmapped) {
    const bool may_blend = format.is_normalized || format.kind == cudaChannelFormatKindFloat;
    cudaTextureDesc sampling = {};
    for (auto &mode : sampling.addressMode) mode = cudaTextureAddressMode(random(4));
    for (float &colour : sampling.borderColor) colour = (int(random(2400)) - 1200) / 1000.0f;
    sampling.filterMode = may_blend && random(3) ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.readMode = format.is_normalized ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    sampling.sRGB = format.is_srgb;
    sampling.normalizedCoords = is_mipmapped || random(2);
    if (!is_mipmapped) return sampling;
    sampling.mipmapFilterMode = may_blend && random(3) ? cudaFilterModeLinear : cudaFilterModePoint;
    sampling.mipmapLevelBias = (int(random(200)) - 100) / 100.0f;
    sampling.minMipmapLevelClamp = random(100) / 100.0f;
    sampling.maxMipmapLevelClamp = 2 + random(200) / 100.0f;
    return sampling;
}

Place *places;
float4 *results;

unsigned digest_of(const Shape &shape, const Format &format, int channels, cudaTextureDesc sampling) {
    const cudaResourceDesc resource = resource_for(shape, format, channels);
    const bool is_mipmapped = shape.memory == cudaResourceTypeMipmappedArray, is_normalized = sampling.normalizedCoords;
    for (Place *p = places; p < places + SAMPLES; ++p) {
        *p = {coordinate(shape.width, is_normalized), coordinate(shape.height, is_normalized), coordinate(shape.depth, is_normalized),
              is_mipmapped ? (int(random(5000)) - 1000) / 1000.0f : -1, int(random(shape.fetch == INDEX ? 60 : 6)) - 1};
        if (shape.fetch != CUBES) continue;
        for (float *component : {&p->x, &p->y, &p->z}) *component = (int(random(2001)) - 1000) / 500.0f;
    }
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    sample<<<1, SAMPLES>>>(texture, shape.fetch, places, results);
    cudaDeviceSynchronize();
    cudaDestroyTextureObject(texture);
    if (shape.memory == cudaResourceTypeArray) cudaFreeArray(resource.res.array.array);
    else if (is_mipmapped) cudaFreeMipmappedArray(resource.res.mipmap.mipmap);
    else cudaFree(resource.res.linear.devPtr);
    unsigned words[4 * SAMPLES], digest = 0;
    memcpy(words, results, sizeof words);
    for (unsigned word : words) digest = (digest << 5 | digest >> 27) * 0x9e3779b1u + word;
    return digest;
}

int main() {
    const auto ARRAY = cudaResourceTypeArray, LEVELS = cudaResourceTypeMipmappedArray;
    const auto FLOAT = cudaChannelFormatKindFloat, SIGNED = cudaChannelFormatKindSigned, UNSIGNED = cudaChannelFormatKindUnsigned;
    const Format formats[] = {{"float", 32, FLOAT},          {"odd float", 32, FLOAT, false, false, true}, {"half", 16, FLOAT, false, false, true},
                              {"unorm8", 8, UNSIGNED, true}, {"snorm8", 8, SIGNED, true},   {"unorm16", 16, UNSIGNED, true},
                              {"snorm16", 16, SIGNED, true}, {"srgb", 8, UNSIGNED, true, true}, {"char", 8, SIGNED},
                              {"ushort", 16, UNSIGNED},      {"int", 32, SIGNED}};
    const Shape shapes[] = {{"linear", INDEX, cudaResourceTypeLinear, 50},     {"pitched", PLANE, cudaResourceTypePitch2D, 13, 7},
                            {"1D", LINE, ARRAY, 100},                          {"2D", PLANE, ARRAY, 37, 16},
                            {"3D", VOLUME, ARRAY, 7, 8, 5},                    {"1D layers", LINES, ARRAY, 9, 0, 3, cudaArrayLayered},
                            {"2D layers", PLANES, ARRAY, 6, 5, 3, cudaArrayLayered}, {"cubes", CUBES, ARRAY, 5, 5, 12, cudaArrayLayered | cudaArrayCubemap},
                            {"gather", GATHER, ARRAY, 7, 5, 0, cudaArrayTextureGather}, {"2D levels", PLANE, LEVELS, 20, 12},
                            {"3D levels", VOLUME, LEVELS, 10, 6, 8}};
    cudaMallocManaged(&places, SAMPLES * sizeof *places);
    cudaMallocManaged(&results, SAMPLES * sizeof *results);
    for (const Format &format : formats)
        for (const Shape &shape : shapes) {
            printf("%s, %s:", format.name, shape.name);
            for (int channels : {1, 2, 4, 4})
                printf(" %08x", digest_of(shape, format, channels, random_sampling(format, shape.memory == LEVELS)));
            printf("\n");
        }

    // How many bits of a normalised coordinate count depends on the size.
    cudaTextureDesc wrapping = {};
    wrapping.filterMode = cudaFilterModeLinear, wrapping.readMode = cudaReadModeNormalizedFloat, wrapping.normalizedCoords = 1;
    for (size_t size : {2049, 2300, 2301, 2304, 2305, 2560, 2561, 3072, 3073, 8192, 8193, 16384, 16385}) {
        const Shape large[] = {{"", PLANE, ARRAY, 4 * size, 3},           {"", PLANE, ARRAY, 3, size},
                               {"", PLANES, ARRAY, 3, size, 2, cudaArrayLayered}, {"", PLANES, ARRAY, size, 3, 1, cudaArrayLayered},
                               {"", LINES, ARRAY, size, 0, 1, cudaArrayLayered}, {"", VOLUME, ARRAY, 3, 3, size},
                               {"", VOLUME, ARRAY, size < 16384 ? size : 16384, 7, 3}};
        printf("size %zu:", size);
        for (const Shape &shape : large) printf(" %08x", digest_of(shape, formats[3], 1, wrapping));
        printf("\n");
    }
    return cudaGetLastError() != cudaSuccess;
}
