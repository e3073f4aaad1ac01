#include "collect/code/loop_statements.h"

#include "collect/code/source_text.h"

void loop_statements_init(struct loop_statements *statements, const char *path, const char *text)
{
    enum source_language language = source_language_of(path);
    *statements = (struct loop_statements){.is_fortran = language != LANGUAGE_C};
    if (statements->is_fortran)
        loop_statements_read_fortran(statements, text, language == LANGUAGE_FIXED_FORTRAN);
    else
        loop_statements_read_c(statements, text);
}

void loop_statements_deinit(struct loop_statements *statements)
{
    array_deinit(&statements->all);
}

static const struct loop_statement *last_holding(const struct loop_statements *statements,
                                                 size_t count, uint32_t first, uint32_t last)
{
    while (count--) {
        const struct loop_statement *statement = &statements->all.items[count];
        if (loop_statement_holds(statement, first) && loop_statement_holds(statement, last))
            return statement;
    }
    return NULL;
}

const struct loop_statement *loop_statements_at(const struct loop_statements *statements,
                                                uint32_t line)
{
    return last_holding(statements, statements->all.count, line, line);
}

const struct loop_statement *loop_statements_around(const struct loop_statements *statements,
                                                    const struct loop_statement *inner)
{
    return last_holding(statements, (size_t)(inner - statements->all.items), inner->line,
                        inner->last_line);
}
