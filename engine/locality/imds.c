#include "locality/imds.h"

#include "http/pump.h"
#include "http/route.h"
#include "locality/region.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room for cleaning up within 250 ms. */
#define BUDGET_NS (225 * BB_MILLISECOND)

/* In order of precedence. */
enum { ECS, EC2, GCP, AZURE, SERVICE_COUNT };

static const struct {
    const char *cloud, *path, *header;
    size_t max_bytes;
    bool (*read_region)(const char *reply, char region[static BB_REGION_SIZE]);
} SERVICES[] = {
    [ECS] = {"aws", "/task", "Accept: application/json", 256 << 10, bb_region_of_ecs_task},
    [EC2] = {"aws", "/latest/api/token", "X-aws-ec2-metadata-token-ttl-seconds: 60", 8192, bb_region_of_ec2_identity},
    [GCP] = {"gcp", "/computeMetadata/v1/instance/zone", "Metadata-Flavor: Google", 8192, bb_region_of_gcp_zone},
    [AZURE] = {"azure", "/metadata/instance/compute/location?api-version=2021-02-01&format=text", "Metadata: true",
               8192, bb_region_of_azure_location},
};

typedef struct {
    int service;
    CURL *easy; /* NULL unless a request is under way. */
    struct curl_slist *headers;
    bb_buffer reply;
    bool has_token, from_google, is_page, answered;
} inquiry;

bool bb_imds_base_url(bb_imds_address address, bb_buffer *url) {
    const char *base = getenv("BENCHBOX_IMDS_ENDPOINT");
    if (!base) base = address == BB_IMDS_TASK ? "http://169.254.170.2" : "http://169.254.169.254";
    bb_http_target target;
    if (strpbrk(base, "?#") || !bb_http_parse_target(base, &target)) return false;
    size_t length = strlen(base);
    while (base[length - 1] == '/') length--;
    bb_buffer_add(url, base, length);
    return !url->failed;
}

/* ECS tells each task its own URL. An override replaces that URL's host, and keeps its path. */
static bool task_base_url(bb_buffer *url) {
    const char *given = getenv("ECS_CONTAINER_METADATA_URI_V4");
    bb_http_target target;
    if (!given || !bb_http_parse_target(given, &target)) return false;
    if (getenv("BENCHBOX_IMDS_ENDPOINT")) {
        if (!bb_imds_base_url(BB_IMDS_TASK, url)) return false;
        given = strchrnul(strchr(given, '/') + 2, '/');
    }
    bb_buffer_add_text(url, given);
    return true;
}

static bool has_prefix(const char *text, size_t length, const char *prefix) {
    return length >= strlen(prefix) && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static size_t on_header(char *line, size_t size, size_t length, void *argument) {
    (void)size;
    inquiry *asking = argument;
    asking->from_google |= has_prefix(line, length, "Metadata-Flavor: Google");
    asking->is_page |= has_prefix(line, length, "Content-Type: text/html");
    return length;
}

static size_t on_data(char *bytes, size_t size, size_t length, void *argument) {
    (void)size;
    inquiry *asking = argument;
    if (asking->reply.length + length > SERVICES[asking->service].max_bytes || memchr(bytes, '\0', length)) return 0;
    bb_buffer_add(&asking->reply, bytes, length);
    return asking->reply.failed ? 0 : length;
}

static void end_request(bb_http_pump *pump, inquiry *asking) {
    if (asking->easy) curl_multi_remove_handle(pump->multi, asking->easy);
    curl_easy_cleanup(asking->easy);
    curl_slist_free_all(asking->headers);
    asking->easy = NULL;
    asking->headers = NULL;
}

static void ask(bb_http_pump *pump, inquiry *asking, const char *path, const char *header) {
    bb_buffer url = {0};
    bool has_url = asking->service == ECS ? task_base_url(&url) : bb_imds_base_url(BB_IMDS_INSTANCE, &url);
    bb_buffer_add_text(&url, path);
    CURL *easy = asking->easy = has_url && !url.failed ? bb_http_new_handle() : NULL;
    if (easy) {
        asking->headers = curl_slist_append(NULL, header);
        asking->reply.length = 0;
        curl_easy_setopt(easy, CURLOPT_URL, url.data);
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, asking->headers);
        curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
        curl_easy_setopt(easy, CURLOPT_HEADERDATA, asking);
        curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
        curl_easy_setopt(easy, CURLOPT_WRITEDATA, asking);
        if (asking->service == EC2 && !asking->has_token) {
            curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "PUT");
            curl_easy_setopt(easy, CURLOPT_POSTFIELDS, "");
        }
        if (curl_easy_setopt(easy, CURLOPT_PROXY, "") != CURLE_OK ||
            curl_multi_add_handle(pump->multi, easy) != CURLM_OK)
            end_request(pump, asking);
    }
    bb_buffer_free(&url);
}

/* Other clouds imitate EC2's paths but not its token, so there is no falling back to IMDSv1. */
static void ask_for_identity(bb_http_pump *pump, inquiry *asking) {
    bb_buffer *token = &asking->reply, header = {0};
    while (token->length && isspace((unsigned char)token->data[token->length - 1])) token->data[--token->length] = '\0';
    for (size_t i = 0; i < token->length; i++)
        if (!isgraph((unsigned char)token->data[i])) return;
    asking->has_token = true;
    bb_buffer_printf(&header, "X-aws-ec2-metadata-token: %s", token->data);
    if (!header.failed) ask(pump, asking, "/latest/dynamic/instance-identity/document", header.data);
    bb_buffer_free(&header);
}

static void take_replies(bb_http_pump *pump, inquiry *inquiries) {
    int queued;
    for (const CURLMsg *message; (message = curl_multi_info_read(pump->multi, &queued));) {
        inquiry *asking = inquiries;
        while (asking->easy != message->easy_handle) asking++;
        long status = 0;
        curl_easy_getinfo(asking->easy, CURLINFO_RESPONSE_CODE, &status);
        bool whole = message->data.result == CURLE_OK && status == 200 && asking->reply.length > 0;
        end_request(pump, asking);
        if (whole && asking->service == EC2 && !asking->has_token)
            ask_for_identity(pump, asking);
        else
            asking->answered = whole;
    }
}

static bool is_credible(const inquiry *inquiries, int service) {
    const inquiry *asked = &inquiries[service], *gcp = &inquiries[GCP];
    if (!asked->answered) return false;
    if (service == GCP) return asked->from_google;
    /* Azure's answer is a bare word, which something that says "ok" to every request would pass for. */
    return service != AZURE || !(asked->is_page || (gcp->answered && strcmp(gcp->reply.data, asked->reply.data) == 0));
}

/* The first service that is still being asked or has named a region; SERVICE_COUNT if none is left. */
static int first_candidate(const inquiry *inquiries, char region[static BB_REGION_SIZE]) {
    for (int i = 0; i < SERVICE_COUNT; i++)
        if (inquiries[i].easy ||
            (is_credible(inquiries, i) && SERVICES[i].read_region(inquiries[i].reply.data, region)))
            return i;
    return SERVICE_COUNT;
}

const char *bb_imds_discover(char region[static BB_REGION_SIZE]) {
    int64_t until_ns = bb_clock_ns() + BUDGET_NS;
    bb_http_pump pump;
    if (!bb_http_pump_open(&pump)) return NULL;
    const char *ec2_disabled = getenv("AWS_EC2_METADATA_DISABLED");
    inquiry inquiries[SERVICE_COUNT];
    for (int i = 0; i < SERVICE_COUNT; i++) {
        inquiries[i] = (inquiry){.service = i};
        if (i != EC2 || !ec2_disabled || strcasecmp(ec2_disabled, "true") != 0)
            ask(&pump, &inquiries[i], SERVICES[i].path, SERVICES[i].header);
    }
    int first;
    while ((first = first_candidate(inquiries, region)) < SERVICE_COUNT && inquiries[first].easy &&
           bb_http_pump_run(&pump, until_ns) == BB_READY)
        take_replies(&pump, inquiries);

    for (int i = 0; i < SERVICE_COUNT; i++) end_request(&pump, &inquiries[i]);
    first = first_candidate(inquiries, region);
    for (int i = 0; i < SERVICE_COUNT; i++) bb_buffer_free(&inquiries[i].reply);
    bb_http_pump_close(&pump);
    return first < SERVICE_COUNT ? SERVICES[first].cloud : NULL;
}
