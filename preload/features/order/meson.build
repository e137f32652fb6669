measure_sources += files('cycles.c', 'doubts.c', 'graph.c', 'inversions.c', 'order.c', 'queue.c')
