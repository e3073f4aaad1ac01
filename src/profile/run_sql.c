// run_sql DATABASE SQL: a tool of the build, which spares it the sqlite3 command.
#include <sqlite3.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    sqlite3 *database = NULL;
    int failed = argc != 3 || sqlite3_open(argv[1], &database) != SQLITE_OK ||
                 sqlite3_exec(database, argv[2], NULL, NULL, NULL) != SQLITE_OK;
    if (failed)
        fprintf(stderr, "run_sql: %s\n", sqlite3_errmsg(database));
    sqlite3_close(database);
    return failed;
}
