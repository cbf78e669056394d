#include "privacy/keys.h"

#include "base/words.h"

#include <pthread.h>

/* No reader needs these, even as pseudonyms. */
static const char DROPPED[] =
    "machineid workingdir workdir workingdirectory workingroot resultdir resultpath logpath logfile sourceroot "
    "pythonexecutable driverruntimepythonexecutable computeresource";

static const char SECRET_PARTS[] = "password passphrase token secret accesskey keyid privatekey connectionstring "
                                   "credential apikey accountkey authorization";

/* So short that they occur inside innocent names ("disaster", "threads_nested"), so they must be a word of the name. */
static const char SECRET_WORDS[] = "dsn sas passwd pwd pat";

static const char OPTION_SECRET_WORDS[] =
    "pass pw psw pswd pword auth key cookie cookies pin passcode otp jwt bearer cred creds";
static const char OPTION_SECRET_ENDINGS[] = "pass pw pswd sshkey authkey licensekey";
static const char INNOCENT_PASSES[] = "bypass compass multipass onepass singlepass twopass";

static const char WHOLE_SECRETS[] =
    "password passwd passphrase passcode pwd pass pw pin otp secret token auth key cookie "
    "apikey accesskey secretkey privatekey credential credentials";
static const char NUMBER_SECRET_ENDINGS[] =
    "password passwd passphrase passcode secret apikey accesskey secretkey privatekey apitoken authtoken accesstoken";
static const char NUMBER_SECRET_WORDS[] = "pwd pass pw pin otp";

static const char ACCOUNT_ENDINGS[] =
    "accountid accountnumber accountno organizationid orgid projectid workspaceid tenantid";

static const char NAMING_ENDINGS[] = "name names role user owner schema tablespace tablespaces hosts addresses command "
                                     "group ident source directories slots comment tag tags label conninfo database";

static const struct {
    const char *kind, *names, *endings;
} IDENTIFIERS[] = {
    {"account", "account accountid accountname", ""},
    {"organization", "organization organizationid organizationname org orgid orgname", ""},
    {"workspace", "workspace workspaceid workspacename", ""},
    {"warehouse", "warehouse warehouseid warehousename", ""},
    {"cluster", "cluster clusterid clustername clusteridentifier", ""},
    {"project", "project projectid", ""},
    {"dataset", "dataset datasetid", ""},
    {"tenant", "tenant tenantid", ""},
    {"database", "database databasename db dbname", ""},
    {"schema", "schema schemaname ucschema", ""},
    {"workgroup", "workgroup workgroupname", ""},
    {"role", "role rolename rolearn iamrole iamrolearn jobrole", ""},
    {"engine", "engine enginename", ""},
    {"user", "user userid username pguser dbuser", ""},
    {"serviceaccount", "serviceaccount", ""},
    {"container", "containerid containername", ""},
    {"client", "clientid", ""},
    {"application", "applicationid", ""},
    {"catalog", "uccatalog", ""},
    {"volume", "ucvolume", ""},
    {"bucket", "bucketname", "bucket"},
    {"prefix", "", "prefix"},
    {"arn", "", "arn"},
    {"host", "host hostname hostaddr server enginehost", ""},
    {"endpoint", "", "host hostname url endpoint"},
    {"path", "sslrootcert sslcert sslkey staginglocation outputlocation defaultoutputlocation",
     "path directory dir folder root file executable"},
};

/* Their endings are an accident of spelling. */
static const char INNOCENT_WORDS[] = "profile warn learn yarn";

enum { NAME_SIZE = 128 };

/* A name too long to fit loses its start, since most rules look at the end. */
static void normalize(const char *key, size_t length, char name[static NAME_SIZE]) {
    size_t count = 0;
    for (size_t i = length < NAME_SIZE ? 0 : length - NAME_SIZE + 1; i < length; i++) {
        if (bb_is_letter(key[i]) || bb_is_digit(key[i])) name[count++] = bb_lower(key[i]);
    }
    name[count] = '\0';
}

static bool has_part(const char *name, const char *parts, bool at_end) {
    size_t name_length = strlen(name);
    while (*parts) {
        size_t length = strcspn(parts, " "), skip = at_end && length < name_length ? name_length - length : 0;
        for (size_t at = skip; at + length <= name_length; at++) {
            if (name[at] == *parts && memcmp(name + at, parts, length) == 0) return true;
        }
        parts += length + (parts[length] == ' ');
    }
    return false;
}

/* Words end at anything but a letter, and where camel case starts another. */
static bool has_word(const char *key, size_t length, const char *words) {
    for (size_t start = 0, end = 1; start < length; start = end++) {
        if (!bb_is_letter(key[start])) continue;
        while (end < length && bb_is_letter(key[end]) && !(key[end] <= 'Z' && key[end - 1] >= 'a')) end++;
        char word[NAME_SIZE] = "";
        normalize(key + start, end - start, word);
        if (bb_is_listed(word, words)) return true;
    }
    return false;
}

bool bb_is_secret_key(const char *key, size_t length) {
    char name[NAME_SIZE] = "";
    normalize(key, length, name);
    return has_part(name, SECRET_PARTS, false) || has_word(key, length, SECRET_WORDS) ||
           has_part(name, "dsn passwd sasurl saskey", true);
}

bool bb_is_secret_option(const char *key) {
    char name[NAME_SIZE] = "";
    size_t length = strlen(key);
    normalize(key, length, name);
    return bb_is_secret_key(key, length) || has_word(key, length, OPTION_SECRET_WORDS) ||
           (has_part(name, OPTION_SECRET_ENDINGS, true) && !has_part(name, INNOCENT_PASSES, true));
}

bool bb_is_secret_number_key(const char *key, bool is_boolean) {
    char name[NAME_SIZE] = "";
    normalize(key, strlen(key), name);
    if (bb_is_listed(name, WHOLE_SECRETS)) return true;
    bool ends_in_word = has_word(key, strlen(key), NUMBER_SECRET_WORDS) && has_part(name, NUMBER_SECRET_WORDS, true);
    return !is_boolean && (ends_in_word || has_part(name, NUMBER_SECRET_ENDINGS, true));
}

bool bb_is_account_key(const char *key) {
    char name[NAME_SIZE] = "";
    normalize(key, strlen(key), name);
    return strcmp(name, "account") == 0 || has_part(name, ACCOUNT_ENDINGS, true);
}

bool bb_is_naming_key(const char *key) {
    char name[NAME_SIZE] = "";
    normalize(key, strlen(key), name);
    return has_part(name, NAMING_ENDINGS, true);
}

static const char *kind_of(const char *key, const char *name) {
    bool is_innocent = has_word(key, strlen(key), INNOCENT_WORDS) && has_part(key, INNOCENT_WORDS, true);
    for (size_t i = 0; i < sizeof IDENTIFIERS / sizeof *IDENTIFIERS; i++) {
        if (bb_is_listed(name, IDENTIFIERS[i].names) ||
            (!is_innocent && has_part(name, IDENTIFIERS[i].endings, true))) {
            return IDENTIFIERS[i].kind;
        }
    }
    return NULL;
}

static bb_key_rule work_out_rule(const char *key, size_t length) {
    char name[NAME_SIZE] = "";
    normalize(key, length, name);
    return (bb_key_rule){
        .is_dropped = bb_is_listed(name, DROPPED),
        .is_secret = bb_is_secret_key(key, length),
        .is_message = bb_is_listed(name, "exception stdout stderr") || has_part(name, "message error errors", true),
        .kind = kind_of(key, name),
    };
}

/* Bundles use the same few hundred keys over and over. */
bb_key_rule bb_key_rule_for(const char *key) {
    enum { SLOTS = 2048, KEY_SIZE = 48 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        char key[KEY_SIZE];
        bb_key_rule rule;
    } cache[SLOTS];
    size_t length = 0, slot = 0;
    for (; key[length]; length++) slot = (slot * 31 + (unsigned char)key[length]) % SLOTS;
    if (length >= KEY_SIZE) return work_out_rule(key, length);
    pthread_mutex_lock(&lock);
    if (strcmp(cache[slot].key, key) != 0) {
        memcpy(cache[slot].key, key, length + 1);
        cache[slot].rule = work_out_rule(key, length);
    }
    bb_key_rule rule = cache[slot].rule;
    pthread_mutex_unlock(&lock);
    return rule;
}
