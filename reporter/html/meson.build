# The page's files become C strings, so the installed command needs nothing beside it.
page_parts = {
  'licence': ['vendor/uplot/LICENSE'],
  'style': ['vendor/uplot/uPlot.min.css', 'assets/page.css'],
  'script': ['vendor/uplot/uPlot.iife.min.js', 'assets/units.js', 'assets/elements.js',
             'assets/table.js', 'assets/charts.js', 'assets/heatmap.js', 'assets/flame.js',
             'assets/function.js', 'assets/blame.js', 'assets/report.js', 'assets/diff.js',
             'assets/lock_changes.js', 'assets/order.js', 'assets/barriers.js', 'assets/heap.js',
             'assets/heap_changes.js', 'assets/main.js'],
}
foreach name, inputs : page_parts
  reporter_sources += custom_target(
    'page_' + name, input: inputs, output: 'page_' + name + '.c', capture: true,
    command: [embed, 'mp_page_' + name, '@INPUT@'])
endforeach
reporter_sources += files('flames.c', 'heap_part.c', 'page.c', 'report_page.c')
