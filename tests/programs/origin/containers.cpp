// Every allocation is made inside the standard library, three for load_rows to one for load_names.
#include <list>
#include <string>

__attribute__((noinline)) void load_rows(std::list<std::string> &rows)
{
    for (int i = 0; i < 3; i++)
        rows.emplace_back(100, 'x'); /* in load_rows */
}

__attribute__((noinline)) void load_names(std::list<std::string> &names)
{
    names.emplace_back(100, 'y'); /* in load_names */
}

int main()
{
    for (int i = 0; i < 200000; i++) {
        std::list<std::string> list;
        load_rows(list);
        load_names(list);
    }
}
