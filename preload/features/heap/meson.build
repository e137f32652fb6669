measure_sources += files('blocks.c', 'by_name.c', 'curve.c', 'heap.c', 'ledger.c', 'mapped.c',
                         'rate.c', 'recent_stacks.c', 'resident.c')
