reporter_sources += files('barriers.c', 'caveats.c', 'csv.c', 'events.c', 'json.c', 'measuring.c',
                          'ranks.c', 'remarks.c', 'sets.c', 'text.c', 'untimed.c')
