// Programs that write, patch, move or unload their own code.
// no lint: clang has no nested functions
#include "scenario.h"

#include <dlfcn.h>
#include <linux/aio_abi.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
    RW = PROT_READ | PROT_WRITE,
    RX = PROT_READ | PROT_EXEC,
    RWX = RW | PROT_EXEC,
    MOV_EAX = 0xb8,
    JMP = 0xe9,
    RET = 0xc3,
    FUNCTION_BYTES = 6,
    ROUNDS = 40,
};

static void write_function(uint8_t *code, int result)
{
    code[0] = MOV_EAX;
    memcpy(code + 1, &result, sizeof result);
    code[5] = RET;
}

static void write_jump(uint8_t *code, const uint8_t *target)
{
    int32_t distance = (int32_t)(target - code - 5);
    code[0] = JMP;
    memcpy(code + 1, &distance, sizeof distance);
}

// Several times, so that the branches to it are linked.
static void expect(const void *code, int result)
{
    for (int i = 0; i < 3; i++)
        REQUIRE(((int (*volatile)(void))code)() == result);
    work(1);
}

static void protect(const void *address, int protection)
{
    REQUIRE(mprotect((void *)((uintptr_t)address & -PAGE), PAGE, protection) == 0);
}

static int file_of_one_page(const char *path)
{
    int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC, 0700) : memfd_create("code", 0);
    REQUIRE(ftruncate(fd, PAGE) == 0);
    return fd;
}

__attribute__((noipa)) static void adding_closure(int base)
{
    int add(void)
    {
        return base + 1;
    }
    expect(add, base + 1);
}

__attribute__((noipa)) static void doubling_closure(int base)
{
    int twice(void)
    {
        return base * 2;
    }
    expect(twice, base * 2);
}

static void *use_closures(void *unused)
{
    for (int i = 0; i < ROUNDS; i++)
        (i % 2 ? adding_closure : doubling_closure)(i);
    return unused;
}

SCENARIO(stack_trampolines, 120)
{
    use_closures(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(start_thread(use_closures, NULL), NULL);
}

SCENARIO(writable_code, 40)
{
    uint8_t *code = map_pages(1, RWX);
    for (int i = 0; i < ROUNDS; i++) {
        write_function(code + i % 3, i);
        expect(code + i % 3, i);
    }
}

SCENARIO(writable_or_executable, 40)
{
    uint8_t *code = map_pages(1, PROT_NONE);
    for (int i = 0; i < ROUNDS; i++) {
        protect(code, RW);
        write_function(code, i);
        protect(code, RX);
        expect(code, i);
    }
}

SCENARIO(patched_target_of_a_linked_jump, 80)
{
    uint8_t *caller = map_pages(3, RW), *callee = caller + 2 * PAGE;
    write_jump(caller, callee);
    // This one falls into the page that changes, in the middle of an instruction.
    uint8_t *straddling = callee - 1;
    protect(caller, RX);
    *straddling = MOV_EAX;
    protect(straddling, RX);
    for (int i = 0; i < 2 * ROUNDS; i++) {
        protect(callee, RW);
        write_function(callee, i);
        if (i >= ROUNDS)
            memmove(callee, callee + 1, FUNCTION_BYTES - 1);
        protect(callee, RX);
        expect(i < ROUNDS ? caller : straddling, i);
    }
}

SCENARIO(two_mappings_of_a_file, 80)
{
    for (int named = 0; named < 2; named++) {
        int fd = file_of_one_page(named ? "code" : NULL);
        uint8_t *written = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
        uint8_t *run = mmap(NULL, PAGE, RX, MAP_SHARED, fd, 0);
        for (int i = 0; i < ROUNDS; i++) {
            write_function(written, i);
            expect(run, i);
        }
    }
}

SCENARIO(two_attachments_of_shared_memory, 40)
{
    int id = shmget(IPC_PRIVATE, PAGE, 0700);
    uint8_t *written = shmat(id, NULL, 0), *run = shmat(id, NULL, SHM_EXEC | SHM_RDONLY);
    shmctl(id, IPC_RMID, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        write_function(written, i);
        expect(run, i);
    }
}

static void rewrite_through(int fd, off_t offset, const uint8_t *run)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint8_t function[FUNCTION_BYTES];
        write_function(function, i);
        REQUIRE(pwrite(fd, function, sizeof function, offset) == sizeof function);
        expect(run, i);
    }
}

SCENARIO(file_written_under_a_private_mapping, 40)
{
    int fd = file_of_one_page("code");
    rewrite_through(fd, 0, mmap(NULL, PAGE, RX, MAP_PRIVATE, fd, 0));
}

SCENARIO(file_written_through_another_descriptor, 40)
{
    int fd = file_of_one_page("code");
    rewrite_through(fd, 0, mmap(NULL, PAGE, RX, MAP_PRIVATE, open("code", O_RDONLY), 0));
}

SCENARIO(file_written_under_a_mapping_made_executable_later, 40)
{
    int fd = file_of_one_page("code");
    void *code = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    REQUIRE(mprotect(code, PAGE, RX) == 0);
    rewrite_through(fd, 0, code);
}

SCENARIO(code_written_through_proc, 40)
{
    uint8_t *code = map_pages(1, RX);
    rewrite_through(open("/proc/self/mem", O_RDWR), (off_t)code, code);
}

SCENARIO(code_read_from_a_pipe, 40)
{
    uint8_t *code = map_pages(1, RWX), function[FUNCTION_BYTES];
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    for (int i = 0; i < ROUNDS; i++) {
        write_function(function, i);
        REQUIRE(write(ends[1], function, sizeof function) == read(ends[0], code, PAGE));
        expect(code, i);
    }
}

// Each use gets a page of its own, since one that is often written to is no longer watched.
static uint8_t *code_that_has_run(void)
{
    uint8_t *code = map_pages(1, RWX);
    write_function(code, 1);
    expect(code, 1);
    return code;
}

SCENARIO(code_received_in_a_datagram, 8)
{
    uint8_t function[FUNCTION_BYTES], head[2];
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
    write_function(function, 2);
    for (int way = 0; way < 4; way++) {
        uint8_t *code = code_that_has_run();
        struct iovec parts[] = {{head, 1}, {code + 1, FUNCTION_BYTES - 1}};
        struct mmsghdr message = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}};
        REQUIRE(write(ends[1], function, sizeof function) == sizeof function);
        REQUIRE((way == 0   ? recv(ends[0], code, PAGE, 0)
                 : way == 1 ? readv(ends[0], parts, 2)
                 : way == 2
                     ? recvmsg(ends[0], &message.msg_hdr, 0)
                     : recvmmsg(ends[0], &message, 1, 0, NULL) * FUNCTION_BYTES) == FUNCTION_BYTES);
        expect(code, 2);
    }
}

SCENARIO(results_of_calls_beside_code, 3)
{
    struct stat *status = (struct stat *)(code_that_has_run() + 64);
    REQUIRE(syscall(SYS_stat, "/", status) == 0 && S_ISDIR(status->st_mode));
    sigset_t *mask = (sigset_t *)(code_that_has_run() + 64);
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, mask) == 0);
    int *exit_status = (int *)(code_that_has_run() + 64);
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    REQUIRE(waitpid(child, exit_status, 0) == child && WEXITSTATUS(*exit_status) == 7);
}

static int late_ends[2];

static void *receive_code(void *code)
{
    REQUIRE(recv(late_ends[0], code, FUNCTION_BYTES, 0) == FUNCTION_BYTES);
    return NULL;
}

SCENARIO(code_run_while_a_call_waits_to_write_it, 2)
{
    uint8_t *code = map_pages(1, RWX), function[FUNCTION_BYTES];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, late_ends) == 0);
    write_function(code, 1);
    pthread_t thread = start_thread(receive_code, code);
    usleep(30000);
    expect(code, 1);
    write_function(function, 2);
    REQUIRE(write(late_ends[1], function, sizeof function) == sizeof function);
    pthread_join(thread, NULL);
    expect(code, 2);
}

SCENARIO(code_read_asynchronously, 2)
{
    uint8_t *code = code_that_has_run(), function[FUNCTION_BYTES];
    int fd = file_of_one_page("code");
    write_function(function, 2);
    REQUIRE(write(fd, function, sizeof function) == sizeof function);
    aio_context_t context = 0;
    struct iocb request = {.aio_fildes = fd, .aio_buf = (uintptr_t)code, .aio_nbytes = PAGE};
    struct io_event event;
    if (syscall(SYS_io_setup, 1, &context) == 0)
        REQUIRE(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1 &&
                syscall(SYS_io_getevents, context, 1, 1, &event, NULL) == 1 && event.res == PAGE);
    else
        write_function(code, 2);
    expect(code, 2);
}

SCENARIO(writable_code_moved_and_inherited, 5)
{
    uint8_t *code = map_pages(3, RWX), *room = map_pages(3, RW);
    write_function(code + PAGE - 2, 1);
    expect(code + PAGE - 2, 1);
    REQUIRE(mremap(code, 3 * PAGE, 3 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, room) == room);
    code = room + PAGE - 2;
    write_function(code, 2);
    expect(code, 2);
    pid_t child = fork();
    code[3] = 1;
    expect(code, 0x10002);
    if (child == 0)
        _exit(0);
    REQUIRE(status_of(child) == 0);
    code[1] = 3;
    expect(code, 0x10003);
}

static void make_writable(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    protect(info->si_addr, RWX);
    work(10);
}

SCENARIO(own_faults_on_code_reach_the_program, 13)
{
    uint8_t *code = code_that_has_run();
    handle(SIGSEGV, make_writable, 0);
    protect(code, RX);
    expect(code, 1);
    *(volatile uint8_t *)(code + 1) = 2;
    expect(code, 2);
}

// The pauses are long enough for a page that was written to often to be watched again.
SCENARIO(code_rewritten_after_quiet_times, 12)
{
    static const uint8_t count_down[] = {0xff, 0xcf, 0x75, 0xfc}; // dec %edi; jnz back
    uint8_t *code = map_pages(1, RWX);
    memcpy(code, count_down, sizeof count_down);
    for (int i = 0; i < 12; i++) {
        write_function(code + sizeof count_down, i);
        REQUIRE(((int (*volatile)(int))code)(i < 8 ? 1 : 40000000) == i);
        work(1);
    }
}

__asm__(".pushsection .rodata\n"
        "self_patching: mov %edi, 1f + 1(%rip)\n"
        "1: mov $0, %eax\n"
        "ret\n"
        "self_counting: xor %eax, %eax\n"
        "2: add $1, %eax\n"
        "incb 2b + 2(%rip)\n"
        "dec %edi\n"
        "jnz 2b\n"
        "ret\n"
        "templates_end:\n"
        ".popsection");
extern const uint8_t self_patching[], self_counting[], templates_end[];

SCENARIO(store_into_the_same_block, 0)
{
    uint8_t *code = map_pages(1, RWX);
    memcpy(code, self_patching, templates_end - self_patching);
    for (int i = 0; i < ROUNDS; i++)
        REQUIRE(((int (*)(int))code)(i) == i);
    REQUIRE(((int (*)(int))(code + (self_counting - self_patching)))(100) == 5050);
}

SCENARIO(mapping_replaced, 120)
{
    uint8_t *code = map_pages(1, RX);
    for (int i = 0; i < 3 * ROUNDS; i++) {
        uint8_t *next = map_pages(1, RW);
        write_function(next, i);
        protect(next, RX);
        if (i % 3 == 0) {
            REQUIRE(mremap(next, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
        } else {
            REQUIRE(i % 3 == 1 || munmap(code, PAGE) == 0);
            REQUIRE(mmap(code, PAGE, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == code);
            write_function(code, i);
            protect(code, RX);
        }
        expect(code, i);
    }
}

SCENARIO(patch_discarded_by_madvise, 2)
{
    int fd = file_of_one_page("code");
    write_function(mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0), 1);
    uint8_t *code = mmap(NULL, PAGE, RW, MAP_PRIVATE, open("code", O_RDONLY), 0);
    write_function(code, 2);
    protect(code, RX);
    expect(code, 2);
    REQUIRE(madvise(code, PAGE, MADV_DONTNEED) == 0);
    expect(code, 1);
}

// As UCX hooks mmap.
SCENARIO(libc_patched, 3)
{
    uint8_t *function = dlsym(RTLD_DEFAULT, "getuid"), original[FUNCTION_BYTES];
    int uid = (int)getuid();
    memcpy(original, function, sizeof original);
    expect(function, uid);
    protect(function, RWX);
    write_function(function, 4242);
    protect(function, RX);
    expect(function, 4242);
    REQUIRE(getuid() == 4242);
    protect(function, RWX);
    memcpy(function, original, sizeof original);
    expect(function, uid);
}

static void *call_until_changed(void *code)
{
    while (((int (*)(void))code)() == 0) {
    }
    work(5);
    return NULL;
}

SCENARIO(patched_while_another_thread_runs_it, 10)
{
    for (int read_only_at_first = 0; read_only_at_first < 2; read_only_at_first++) {
        uint8_t *code = map_pages(1, RWX);
        write_function(code, 0);
        protect(code, read_only_at_first ? RX : RWX);
        pthread_t thread = start_thread(call_until_changed, code);
        usleep(30000);
        protect(code, RWX);
        *(volatile uint8_t *)(code + 1) = 1;
        pthread_join(thread, NULL);
    }
}

static void *spin_in(void *code)
{
    ((void (*)(void))code)();
    work(5);
    return NULL;
}

SCENARIO(loop_patched_while_another_thread_spins_in_it, 5)
{
    uint8_t *code = map_pages(1, RW);
    write_jump(code, code);
    code[5] = RET;
    protect(code, RX);
    pthread_t thread = start_thread(spin_in, code);
    usleep(30000);
    protect(code, RWX);
    *(volatile uint8_t *)code = RET;
    pthread_join(thread, NULL);
}

static void *compile_and_run(void *unused)
{
    for (int i = 0; i < 200; i++) {
        uint8_t *code = map_pages(1, RW);
        write_function(code, i);
        protect(code, RX);
        expect(code, i);
        munmap(code, PAGE);
    }
    return unused;
}

SCENARIO(threads_reuse_each_others_addresses, 800)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(compile_and_run, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

SCENARIO(code_changed_by_a_child, 2)
{
    uint8_t *code = mmap(NULL, PAGE, RW, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    write_function(code, 1);
    protect(code, RX);
    expect(code, 1);
    pid_t child = fork();
    if (child == 0) {
        protect(code, RW);
        write_function(code, 2);
        _exit(0);
    }
    REQUIRE(status_of(child) == 0);
    expect(code, 2);
}

SCENARIO(libraries_loaded_in_turn, 40)
{
    for (int i = 0; i < ROUNDS; i++) {
        void *library = dlopen(arguments[2 + i % 2], RTLD_LAZY);
        REQUIRE(library);
        expect(dlsym(library, "answer"), i % 2);
        REQUIRE(dlclose(library) == 0);
    }
}
