#include "html/page.h"

/* Made by embed.sh. */
extern const unsigned char mp_page_licence[], mp_page_style[], mp_page_script[];

void mp_page_print(FILE *out, const char *kind, json_object *document)
{
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta name=\"generator\" content=\"monitorprof " MP_VERSION "\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n<title>monitorprof %s</title>\n"
            "<style>\n%s</style>\n</head>\n<body data-kind=\"%s\">\n"
            "<noscript>This page draws itself with JavaScript.</noscript>\n"
            "<script type=\"application/json\" id=\"data\">",
            kind, mp_page_style, kind);
    mp_json_write(document, MP_JSON_IN_SCRIPT, out);
    fprintf(out,
            "</script>\n<!-- The charts are drawn by uPlot, under this licence:\n%s-->\n"
            "<script>\n%s</script>\n</body>\n</html>\n",
            mp_page_licence, mp_page_script);
}
