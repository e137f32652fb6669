test('reporter', executable('test_reporter', 'test_distribution.c', 'test_render.c',
                            'test_section.c',
                            dependencies: [criterion, reporter_dep]))
