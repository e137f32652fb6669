reporter_sources += files('caveats.c', 'csv.c', 'events.c', 'json.c', 'ranks.c', 'remarks.c',
                          'sets.c', 'text.c', 'untimed.c')
