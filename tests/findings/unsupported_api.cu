void build(cudaGraph_t graph) {
	cudaGraphConditionalHandleCreate(nullptr, graph);
#ifdef NEVER
    cudaGraphSetConditional(0, 1);
#endif
}
