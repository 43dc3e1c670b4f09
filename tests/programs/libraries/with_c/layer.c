#include "layer.h"

size_t describe(Layer *layer) {
    layer->range.x = 2, layer->bias.w = 5, layer->shape.y = 7;
    return sizeof *layer;
}
