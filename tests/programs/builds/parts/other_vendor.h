// Only another vendor's build reads this.
#pragma once

typedef unsigned short nv_bfloat16;
