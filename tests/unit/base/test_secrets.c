#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"

enum {
    MOST_WORDS = 16
};

// In these tests '|' separates the words of a command line.
static char *hide(const char *command)
{
    CLEANUP_FREE char *copy = text_copy(command);
    char *words[MOST_WORDS], *joined = NULL;
    size_t count = 0;
    for (char *rest = copy, *word; (word = strsep(&rest, "|"));)
        words[count++] = text_copy(word);
    secrets_hide_in_command(words, count);
    for (size_t i = 0; i < count; i++) {
        CLEANUP_FREE char *before = joined;
        joined = text_format("%s%s%s", before ?: "", before ? "|" : "", words[i]);
        free(words[i]);
    }
    return joined;
}

static void secrets_are_hidden_and_nothing_else(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a|--password=x|in", "a|--password=***|in"},
        {"a|--password|x|in", "a|--password|***|in"},
        {"a|--password=two words,b=1|in", "a|--password=***|in"},
        {"a|--password|-x9!|in", "a|--password|***|in"},
        {"a|-token|x|--apiKey|y|--APIKEY=z", "a|-token|***|--apiKey|***|--APIKEY=***"},
        {"a|--ask-pass|--verbose|in", "a|--ask-pass|--verbose|in"},
        {"a|--use-token|--db-password|x", "a|--use-token|--db-password|***"},
        {"a|--use-token|--secret=x", "a|--use-token|--secret=***"},
        {"a|--passWord|x|--token-value=y|--key2|z",
         "a|--passWord|***|--token-value=***|--key2|***"},
        {"env|API_KEY=x|PGPASSWORD=y|N=1|a", "env|API_KEY=***|PGPASSWORD=***|N=1|a"},
        {"env|SECRET_KEY_BASE=x|a", "env|SECRET_KEY_BASE=***|a"},
        {"java|-Ddb.password=x|-DTOKEN=y", "java|-Ddb.password=***|-DTOKEN=***"},
        {"srun|--export=ALL,HF_TOKEN=x,y,N=2|a", "srun|--export=ALL,HF_TOKEN=***,N=2|a"},
        {"srun|--export=KEY=x,eA==|a", "srun|--export=KEY=***|a"},
        {"mpirun|-x|API_KEY=x|-genv|TOKEN|y|a", "mpirun|-x|API_KEY=***|-genv|TOKEN|***|a"},
        {"mpirun|--mca|job_key|x|a", "mpirun|--mca|job_key|***|a"},
        {"sh|-c|a --password x -n 4; b", "sh|-c|a --password *** -n 4; b"},
        {"sh|-c|API_KEY=x a -n 4", "sh|-c|API_KEY=*** a -n 4"},
        {"sh|-c|export TOKEN='x y';a", "sh|-c|export TOKEN=***;a"},
        {"bash|-lc|a --token \"x; y\" in", "bash|-lc|a --token *** in"},
        {"sh|-c|a --token \\\n x\\ y in", "sh|-c|a --token \\\n *** in"},
        {"sh|-c|sh -c \"a --key \\\"x y\\\" in\"", "sh|-c|sh -c \"a --key *** in\""},
        {"sh|-c|a --ask-pass; b", "sh|-c|a --ask-pass; b"},
        {"ssh|node|cd d && a --secret x in", "ssh|node|cd d && a --secret *** in"},
        {"python3|-c|f(password='x y', n=1)", "python3|-c|f(password=*** n=1)"},
        {"python3|-c|token = 'x'; f()", "python3|-c|token = ***; f()"},
        {"a|{\"password\":\"x\\\"y\",\"n\":1}", "a|{\"password\":***,\"n\":1}"},
        {"a|{\"n\": 1, \"token\": \"x y\"}", "a|{\"n\": 1, \"token\": ***"},
        {"a|host=h password=x y port=1", "a|host=h password=*** port=1"},
        {"curl|-H|Authorization: Bearer x", "curl|-H|Authorization: ***"},
        {"sh|-c|curl -H 'X-Api-Key: x' u", "sh|-c|curl -H \"X-Api-Key: ***\" u"},
        {"a|postgres://me:x@host:5432/db", "a|postgres://me:***@host:5432/db"},
        {"a|--db=redis://:x/y@z@host/a@b", "a|--db=redis://:***@host/a@b"},
        {"a|ftp://u:x@h,ftp://v:123@i", "a|ftp://u:***@h,ftp://v:***@i"},
        {"a|https://x-access-token:x@h/r", "a|https://x-access-token:***@h/r"},
        {"a|https://0123456789abcdefghijk@h/r", "a|https://***@h/r"},
        {"a|https://h/p?token=x&n=1", "a|https://h/p?token=***&n=1"},
        {"sh|-c|a 'db://u:x&y@h' in", "sh|-c|a 'db://u:***@h' in"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP_FREE char *hidden = hide(cases[i][0]);
        assert_string_equal(hidden, cases[i][1]);
    }
}

static void innocent_words_stay(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "a|--keyframes|5|--monkey|x|--keyword=y|--key-frames|2",
        "a|--max-tokens|512|--tokenizer=bpe|--passes|2|--bypass|x|--low-pass|3",
        "a|--key-size|256|--password-file|f|--token_count=3|--no-password|in",
        "srun|--wckey|test|./keygen|key|token|in",
        "grep|password|file|token.c:12|tests/token.py::test|--author=me",
        "a|http://host:8080/a@b|ssh://git@host/r|http://[::1]:80/@|http://auth:80",
        "sh|-c|echo 'it'\\''s'  \"a  b\" \\x > f; it's",
        "a||-|--|=|--password=",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        CLEANUP_FREE char *hidden = hide(commands[i]);
        assert_string_equal(hidden, commands[i]);
    }
}

// One level more of `sh -c "..."`.
static char *nest(char *script)
{
    CLEANUP_FREE char *inner = script;
    CLEANUP_FREE char *escaped = memory_zeroed(strlen(inner) + 1, 2);
    for (char *from = inner, *to = escaped; *from; *to++ = *from++) {
        if (*from == '"' || *from == '\\')
            *to++ = '\\';
    }
    return text_format("sh -c \"%s\"", escaped);
}

static void no_quoting_or_surroundings_let_a_secret_through(void **state)
{
    (void)state;
    static const char *const forms[] = {"--token 'QQ QQ'", "KEY=\"QQ;QQ\"", "-secret=QQ\\ QQ",
                                        "db://u:QQ@h", "--password \"QQ'QQ\""};
    static const char *const others[] = {"a",    "-n 4",  "x=1",        "b;",
                                         "c &&", "'d e'", "--ask-pass", ""};
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++) {
        char *script = text_format("run %s %s %s", others[rand_r(&seed) % COUNT_OF(others)],
                                   forms[rand_r(&seed) % COUNT_OF(forms)],
                                   others[rand_r(&seed) % COUNT_OF(others)]);
        for (int depth = rand_r(&seed) % 5; depth > 0; depth--)
            script = nest(script);
        CLEANUP_FREE char *command = text_format("%s|%s", i % 2 ? "sh|-c" : "ssh|node", script);
        CLEANUP_FREE char *hidden = hide(command);
        free(script);
        if (strstr(hidden, "QQ"))
            fail_msg("%s became %s", command, hidden);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_hidden_and_nothing_else),
        cmocka_unit_test(innocent_words_stay),
        cmocka_unit_test(no_quoting_or_surroundings_let_a_secret_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
