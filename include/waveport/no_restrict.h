// For a file whose `__restrict__` pointers may overlap, where no edit can take the keyword from their declaration.
#pragma once

#define __restrict__
#define __restrict
