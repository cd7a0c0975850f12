//! The parts of YARN's protocol buffers that firepot uses, numbered as in `yarn_protos.proto` and
//! `yarn_service_protos.proto`. Every field is optional on the wire.

/// `message! { Name { 1 field: Type = kind label } }`, with prost's own words for kind and label.
macro_rules! message {
    ($($name:ident { $($tag:literal $field:ident: $type:ty = $kind:ident $label:ident),* $(,)? })*) => {$(
        #[derive(Clone, PartialEq, prost::Message)]
        pub(crate) struct $name {
            $(#[prost($kind, $label, tag = $tag)] pub $field: $type),*
        }
    )*};
}

message! {
    Empty {}
    ApplicationId { 1 number: i32 = int32 required, 2 cluster_started: i64 = int64 required }
    AttemptId { 1 application: ApplicationId = message required, 2 number: i32 = int32 required }
    ContainerId { 2 attempt: AttemptId = message required, 3 number: i64 = int64 required }
    Capability { 1 mebibytes: i64 = int64 required, 2 cores: i32 = int32 required }
    Priority { 1 value: i32 = int32 required }
    Pair { 1 key: String = string required, 2 value: String = string required }
    Acl { 1 access: i32 = int32 required, 2 list: String = string required }

    ResourceUrl {
        1 scheme: String = string required,
        2 host: Option<String> = string optional,
        3 port: i32 = int32 required,
        4 path: String = string required,
    }
    LocalResource {
        1 url: ResourceUrl = message required,
        2 size: i64 = int64 required,
        3 modified: i64 = int64 required,
        4 kind: i32 = int32 required,
        5 visibility: i32 = int32 required,
    }
    NamedResource { 1 name: String = string required, 2 resource: LocalResource = message required }
    LaunchContext {
        1 resources: Vec<NamedResource> = message repeated,
        2 tokens: Vec<u8> = bytes required,
        4 environment: Vec<Pair> = message repeated,
        5 command: Vec<String> = string repeated,
        6 acls: Vec<Acl> = message repeated,
    }
    ResourceRequest {
        1 priority: Priority = message required,
        2 place: String = string required,
        3 capability: Capability = message required,
        4 containers: i32 = int32 required,
        6 node_labels: String = string required,
    }
    LogAggregation { 3 rolled_include: String = string required, 4 rolled_exclude: Option<String> = string optional }
    SubmissionContext {
        1 id: ApplicationId = message required,
        2 name: String = string required,
        3 queue: String = string required,
        4 priority: Option<Priority> = message optional,
        5 master: LaunchContext = message required,
        8 most_attempts: Option<i32> = int32 optional,
        9 capability: Option<Capability> = message optional,
        10 kind: String = string required,
        12 tags: Vec<String> = string repeated,
        13 failure_validity: Option<i64> = int64 optional,
        14 log_aggregation: Option<LogAggregation> = message optional,
        17 master_requests: Vec<ResourceRequest> = message repeated,
    }
    Report {
        1 id: ApplicationId = message required,
        2 user: String = string required,
        3 queue: String = string required,
        4 name: String = string required,
        8 state: i32 = int32 required,
        9 tracking_url: String = string required,
        10 diagnostics: String = string required,
        11 started: i64 = int64 required,
        12 finished: i64 = int64 required,
        13 final_status: i32 = int32 required,
        21 log_aggregation: i32 = int32 required,
    }
    AttemptReport {
        1 id: AttemptId = message required,
        6 state: i32 = int32 required,
        7 container: Option<ContainerId> = message optional,
    }
    ContainerReport { 11 node_url: String = string required }

    NewApplication { 1 id: ApplicationId = message required, 2 largest: Capability = message required }
    SubmitRequest { 1 context: SubmissionContext = message required }
    AboutApplication { 1 id: ApplicationId = message required }
    AboutContainer { 1 id: ContainerId = message required }
    ListRequest { 3 users: Vec<String> = string repeated, 10 tags: Vec<String> = string repeated, 1 kinds: Vec<String> = string repeated }
    Reports { 1 all: Vec<Report> = message repeated }
    AttemptReports { 1 all: Vec<AttemptReport> = message repeated }
    ContainerReports { 1 all: Vec<ContainerReport> = message repeated }
    KillReply { 1 is_complete: bool = bool required }
}

pub(crate) mod state {
    pub const ACCEPTED: i32 = 4;
    pub const RUNNING: i32 = 5;
    pub const FINISHED: i32 = 6;
    pub const FAILED: i32 = 7;
    pub const KILLED: i32 = 8;
}

pub(crate) const FINAL_SUCCEEDED: i32 = 1;
pub(crate) const FINAL_KILLED: i32 = 3;
/// The ApplicationMaster has reported its result, but its process is still there.
pub(crate) const ATTEMPT_FINISHING: i32 = 9;
/// Aggregation has not started, is running, or is running with a failure on some node.
pub(crate) const AGGREGATION_PENDING: [i32; 3] = [2, 3, 7];
