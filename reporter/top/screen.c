/* The full-screen view: the text of `top --once`, painted with ncurses. */
#include "base/compiler.h"
#include "cli/clock.h"
#include "common/text.h"
#include "top/watch.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>

enum { SIDEWAYS_STEP = 16, LONGEST_WAIT_MS = 1000 };
enum { RED_PAIR = 1 };

struct screen {
    struct mp_watch *watch;
    enum mp_top_sort sort;
    int first_line, first_column;
    bool frozen;
};

static bool starts_with(const char *line, const char *word)
{
    return !strncmp(line, word, strlen(word));
}

static attr_t emphasis_of(const char *line)
{
    if (starts_with(line, "Deadlock "))
        return A_BOLD | COLOR_PAIR(RED_PAIR);
    if (starts_with(line, "function ") || starts_with(line, "function*") ||
        starts_with(line, "thread ") || starts_with(line, "heap  "))
        return A_REVERSE;
    return starts_with(line, "Calls in flight") ? A_BOLD : A_NORMAL;
}

static void paint_line(int row, const char *line, int first_column, attr_t emphasis)
{
    line += mp_text_fit(line, first_column);
    attrset(emphasis);
    mvaddnstr(row, 0, line, mp_text_fit(line, COLS));
    attrset(A_NORMAL);
}

static char *render(const struct screen *screen)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        mp_out_of_memory();
    mp_watch_text(out, screen->watch, screen->sort, COLS);
    MP_EACH (warning, screen->watch->warnings) {
        fputc('\n', out);
        mp_print_safe(out, "warning: %s\n", *warning);
    }
    if (fclose(out))
        mp_out_of_memory();
    return text;
}

static void paint(struct screen *screen)
{
    char *text = render(screen), *rest = text;
    MP_VECTOR(char *) lines = {0};
    while (rest && *rest)
        *MP_PUSH(lines) = strsep(&rest, "\n");
    int rows = LINES - 1, count = lines.count;
    screen->first_line = MP_MAX(MP_MIN(screen->first_line, count - rows), 0);
    erase();
    for (int row = 0; row < rows && screen->first_line + row < count; row++) {
        const char *line = lines.items[screen->first_line + row];
        paint_line(row, line, screen->first_column, emphasis_of(line));
    }
    paint_line(rows,
               screen->frozen ? "Frozen: space resumes, q quits"
                              : "q quit  1-6 n sort  < > next column  arrows scroll  space freeze",
               0, A_DIM);
    refresh();
    free(lines.items);
    free(text);
}

static void take_key(struct screen *screen, int key)
{
    if (key >= '1' && key < '1' + MP_TOP_NAME)
        screen->sort = key - '1';
    else if (key == 'n')
        screen->sort = MP_TOP_NAME;
    else if (key == '>' || key == 's' || key == '\t')
        screen->sort = (screen->sort + 1) % MP_TOP_SORTS;
    else if (key == '<')
        screen->sort = (screen->sort + MP_TOP_SORTS - 1) % MP_TOP_SORTS;
    else if (key == ' ')
        screen->frozen = !screen->frozen;
    else if (key == KEY_DOWN || key == KEY_UP)
        screen->first_line += key == KEY_DOWN ? 1 : -1;
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        screen->first_line += key == KEY_NPAGE ? LINES - 2 : 2 - LINES;
    else if (key == KEY_RIGHT)
        screen->first_column += SIDEWAYS_STEP;
    else if (key == KEY_LEFT && screen->first_column)
        screen->first_column -= SIDEWAYS_STEP;
    else if (key == KEY_HOME)
        screen->first_line = screen->first_column = 0;
}

/* getch() then fails at once, for ever, and SIGHUP may be ignored. */
static bool terminal_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

static int run(struct screen *screen, double interval_ns)
{
    double due_ns = mp_now_ns() + interval_ns;
    for (;;) {
        paint(screen);
        double left_ms = (due_ns - mp_now_ns()) / 1e6;
        timeout(MP_MIN(MP_MAX(left_ms, 0) + 1, LONGEST_WAIT_MS));
        int key = getch();
        if (key == 'q' || key == 'Q' || terminal_is_gone())
            return 0;
        take_key(screen, key);
        if (mp_now_ns() < due_ns)
            continue;
        if (!screen->frozen && mp_watch_refresh(screen->watch))
            return -1;
        due_ns = mp_now_ns() + interval_ns;
    }
}

int mp_watch_on_screen(struct mp_watch *watch, enum mp_top_sort sort, double interval_ns)
{
    (void)setlocale(LC_CTYPE, "");
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal) {
        watch->error = mp_strdup("TERM names no known terminal; --once needs none");
        return -1;
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    const char *no_color = getenv("NO_COLOR");
    if (!(no_color && *no_color) && start_color() == OK && use_default_colors() == OK)
        init_pair(RED_PAIR, COLOR_RED, -1);
    int result = run(&(struct screen){.watch = watch, .sort = sort}, interval_ns);
    endwin();
    delscreen(terminal);
    return result;
}
