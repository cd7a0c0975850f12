//! Applications of ten times the usual size.

use crate::common::many_jars::{MANY_JARS, SEES_THEM_ALL};
use crate::common::user::{CLIENT, CLUSTER, User};

#[test]
#[ignore = "slow"]
fn two_thousand_jars_arrive() {
    let user = User::new().with_many_jars();
    for place in [&[][..], &CLUSTER, &CLIENT] {
        user.firepot(&[&MANY_JARS, place]).prints(SEES_THEM_ALL);
    }
}
