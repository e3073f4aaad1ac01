// Serves the last interval to Prometheus, from a thread of libmicrohttpd's.
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>

#include "base/cleanup.h"
#include "top/exposition.h"
#include "top/views.h"

enum {
    MOST_CONNECTIONS = 16,
    IDLE_SECONDS = 10,
    HIGHEST_PORT = 65535,
};

struct server {
    struct view view;
    struct exposition exposition;
    struct MHD_Daemon *daemon;
    pthread_mutex_t lock;
    char *text;
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// NOLINTBEGIN(readability-non-const-parameter): the signature is the library's
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)upload, (void)upload_size, (void)state;
    struct server *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
    if (strcmp(url, "/metrics") != 0)
        return reply(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    pthread_mutex_lock(&server->lock);
    enum MHD_Result result = reply(connection, MHD_HTTP_OK, server->text ?: "");
    pthread_mutex_unlock(&server->lock);
    return result;
}

static struct error *show(struct view *view, const struct interval *interval)
{
    struct server *server = (struct server *)view;
    char *text = exposition_advance(&server->exposition, interval);
    pthread_mutex_lock(&server->lock);
    free(server->text);
    server->text = text;
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

static struct error *close_server(struct view *view)
{
    struct server *server = (struct server *)view;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    exposition_deinit(&server->exposition);
    free(server->text);
    free(server);
    return NULL;
}

static struct error *listen_at(const char *host, const char *port, int *fd)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int failure = getaddrinfo(host, port, &hints, &found);
    if (failure)
        return error_create("%s", gai_strerror(failure));
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = *fd >= 0 &&
                   setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(*fd, found->ai_addr, found->ai_addrlen) == 0 && listen(*fd, SOMAXCONN) == 0;
    struct error *error = listens ? NULL : error_create("%s", strerror(errno));
    freeaddrinfo(found);
    return error;
}

static struct error *open_socket(const char *address, int *fd)
{
    CLEANUP_FREE char *copy = text_copy(address);
    char *colon = strrchr(copy, ':'), *host = colon ? copy : "";
    const char *port = colon ? colon + 1 : copy;
    if (colon)
        *colon = '\0';
    if (*host == '[' && colon[-1] == ']')
        host++, colon[-1] = '\0';
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > HIGHEST_PORT)
        return error_create("it must be [HOST:]PORT, with a port up to %d", HIGHEST_PORT);
    return listen_at(*host ? host : "127.0.0.1", port, fd);
}

// With port 0, this is how the user learns the one that the kernel chose.
static void announce(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        fprintf(stderr,
                strchr(host, ':') ? "Serving http://[%s]:%s/metrics\n"
                                  : "Serving http://%s:%s/metrics\n",
                host, port);
}

struct error *server_view(const char *address, size_t most_series, struct view **view)
{
    CLEANUP_CLOSE int fd = -1;
    TRY(error_wrap(open_socket(address, &fd), "cannot listen on '%s'", address));
    struct server *server = memory_zeroed(1, sizeof *server);
    *server = (struct server){
        .view = {.show = show, .close = close_server},
        .exposition.most_series = most_series,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *view = &server->view;
    // Signals are for the thread that waits for them.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!server->daemon)
        return error_create("cannot start the server on '%s'", address);
    announce(fd);
    fd = -1;
    return NULL;
}
