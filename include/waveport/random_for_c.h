// cuRAND's host API for C files. Read as C, this header declares it. Read as C++, it defines it for them, and so one C++
// file of such a program has to include it.
#pragma once

#ifdef __cplusplus
#include <waveport/random_host_api.h>
#define WP_FOR_C(name, parameters, arguments)                                              \
    extern "C" __attribute__((weak)) wp_curandStatus_t wp_curand##name##_for_c parameters { \
        return wp_curand##name arguments;                                                  \
    }
#else
#include <hip/hip_runtime_api.h>
#include <waveport/library_versions.h>
#include <waveport/random_types.h>
#define WP_FOR_C(name, parameters, arguments) wp_curandStatus_t wp_curand##name parameters __asm__("wp_curand" #name "_for_c");
#endif

WP_FOR_C(CreateGenerator, (wp_curandGenerator_t *generator, wp_curandRngType_t type), (generator, type))
WP_FOR_C(CreateGeneratorHost, (wp_curandGenerator_t *generator, wp_curandRngType_t type), (generator, type))
WP_FOR_C(DestroyGenerator, (wp_curandGenerator_t generator), (generator))
WP_FOR_C(GenerateSeeds, (wp_curandGenerator_t generator), (generator))
WP_FOR_C(SetStream, (wp_curandGenerator_t generator, hipStream_t stream), (generator, stream))
WP_FOR_C(SetPseudoRandomGeneratorSeed, (wp_curandGenerator_t generator, unsigned long long seed), (generator, seed))
WP_FOR_C(SetGeneratorOffset, (wp_curandGenerator_t generator, unsigned long long offset), (generator, offset))
WP_FOR_C(SetGeneratorOrdering, (wp_curandGenerator_t generator, wp_curandOrdering_t order), (generator, order))
WP_FOR_C(SetQuasiRandomGeneratorDimensions, (wp_curandGenerator_t generator, unsigned dimensions), (generator, dimensions))
WP_FOR_C(Generate, (wp_curandGenerator_t generator, unsigned *to, size_t count), (generator, to, count))
WP_FOR_C(GenerateLongLong, (wp_curandGenerator_t generator, unsigned long long *to, size_t count), (generator, to, count))
WP_FOR_C(GenerateUniform, (wp_curandGenerator_t generator, float *to, size_t count), (generator, to, count))
WP_FOR_C(GenerateUniformDouble, (wp_curandGenerator_t generator, double *to, size_t count), (generator, to, count))
WP_FOR_C(GenerateNormal, (wp_curandGenerator_t generator, float *to, size_t count, float mean, float deviation),
         (generator, to, count, mean, deviation))
WP_FOR_C(GenerateNormalDouble, (wp_curandGenerator_t generator, double *to, size_t count, double mean, double deviation),
         (generator, to, count, mean, deviation))
WP_FOR_C(GenerateLogNormal, (wp_curandGenerator_t generator, float *to, size_t count, float mean, float deviation),
         (generator, to, count, mean, deviation))
WP_FOR_C(GenerateLogNormalDouble, (wp_curandGenerator_t generator, double *to, size_t count, double mean, double deviation),
         (generator, to, count, mean, deviation))
WP_FOR_C(GeneratePoisson, (wp_curandGenerator_t generator, unsigned *to, size_t count, double lambda),
         (generator, to, count, lambda))
WP_FOR_C(CreatePoissonDistribution, (double lambda, wp_curandDiscreteDistribution_t *distribution), (lambda, distribution))
WP_FOR_C(DestroyDistribution, (wp_curandDiscreteDistribution_t distribution), (distribution))
WP_FOR_C(GetDirectionVectors32, (wp_curandDirectionVectors32_t **vectors, wp_curandDirectionVectorSet_t set), (vectors, set))
WP_FOR_C(GetDirectionVectors64, (wp_curandDirectionVectors64_t **vectors, wp_curandDirectionVectorSet_t set), (vectors, set))
WP_FOR_C(GetScrambleConstants32, (unsigned **constants), (constants))
WP_FOR_C(GetScrambleConstants64, (unsigned long long **constants), (constants))
WP_FOR_C(GetVersion, (int *version), (version))
WP_FOR_C(GetProperty, (hipLibraryPropertyType property, int *value), (property, value))
#undef WP_FOR_C
