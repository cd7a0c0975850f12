//! The few JDK types whose members are known here. The target's JDK is not, so a class that
//! extends any other may inherit anything that a JDK could declare.

use std::sync::LazyLock;

use crate::jvm::class::{Key, Name, QuickMap};

const CLOSE: &[(&str, &str)] = &[("close", "()V")];
const KNOWN: [(&str, &[(&str, &str)]); 8] = [
    (
        "java/lang/Object",
        &[
            ("toString", "()Ljava/lang/String;"),
            ("equals", "(Ljava/lang/Object;)Z"),
            ("hashCode", "()I"),
            ("clone", "()Ljava/lang/Object;"),
            ("finalize", "()V"),
            ("getClass", "()Ljava/lang/Class;"),
            ("notify", "()V"),
            ("notifyAll", "()V"),
            ("wait", "()V"),
            ("wait", "(J)V"),
            ("wait", "(JI)V"),
        ],
    ),
    ("java/io/Serializable", &[]),
    ("java/lang/Cloneable", &[]),
    ("java/util/EventListener", &[]),
    ("java/lang/Comparable", &[("compareTo", "(Ljava/lang/Object;)I")]),
    ("java/lang/Runnable", &[("run", "()V")]),
    ("java/io/Closeable", CLOSE),
    ("java/lang/AutoCloseable", CLOSE),
];

pub(super) fn may_declare(class: Name, member: Key) -> bool {
    static MEMBERS: LazyLock<QuickMap<Name, Vec<Key>>> = LazyLock::new(|| {
        let keys = |members: &[(&str, &str)]| {
            members.iter().map(|(name, kind)| Key::of(name, kind)).collect()
        };
        KNOWN.iter().map(|(class, members)| (Name::of(class), keys(members))).collect()
    });
    member.may_be_in_jdk() && MEMBERS.get(&class).is_none_or(|members| members.contains(&member))
}
