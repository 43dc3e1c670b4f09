// hipSOLVER, with the libraries whose types it shares. cuSOLVER's headers include cuBLAS's and cuSPARSE's too.
#pragma once

#include <waveport/blas.h>
#include <hipsparse/hipsparse.h>
#include <hipsolver/hipsolver.h>
