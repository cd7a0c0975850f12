//! From a class file's bytes to its [`Class`].

use anyhow::{Result, ensure};
use noak::reader::attributes::{BootstrapMethods, Code, RawInstruction as Op};
use noak::reader::cpool::{ConstantPool, Index, Item, MethodKind};
use noak::reader::{self, Method};

use super::flow::{Flow, Handler, Turn};
use super::words::{class_name, member_at, string_at};
use super::{Call, Certainty, Class, Flags, Key, Kind, Member, Name, Reference, Use};

const LINK_ERRORS: [&[u8]; 7] = [
    b"java/lang/LinkageError",
    b"java/lang/NoClassDefFoundError",
    b"java/lang/NoSuchMethodError",
    b"java/lang/NoSuchFieldError",
    b"java/lang/IncompatibleClassChangeError",
    b"java/lang/AbstractMethodError",
    b"java/lang/UnsupportedClassVersionError",
];
/// Bounds the work on a file that is made to be slow.
const MOST_USES: usize = 1 << 20;

struct Parser<'a> {
    pool: &'a ConstantPool<'a>,
    /// For each bootstrap method, the method handles among its arguments: a lambda's body.
    lambdas: Vec<Vec<u16>>,
    /// For each constant, the references that were made of it.
    known: Vec<Vec<(Kind, Option<u16>)>>,
    class: Class,
}

impl Class {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let file = reader::Class::new(bytes)?;
        let pool = file.pool();
        let name = class_name(pool, file.this_class().as_u16())?;
        let slashes = || name.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|at| at.0);
        let package = &name[..slashes().next_back().unwrap_or(0)];
        let mut class = Self {
            java: file.version().major.saturating_sub(44),
            flags: Flags(file.access_flags().bits()),
            package: Name::of(package),
            family: Name::of(slashes().nth(1).map_or(package, |end| &name[..end])),
            ..Self::default()
        };
        for supertype in file.super_class().map(Ok).into_iter().chain(file.interfaces()) {
            class.supertypes.push(Name::of(class_name(pool, supertype?.as_u16())?));
        }
        let mut lambdas = Vec::new();
        let bootstraps = file.attributes().find_attribute::<BootstrapMethods>(pool)?;
        for bootstrap in bootstraps.iter().flat_map(|found| found.methods()) {
            let arguments = bootstrap?.arguments().into_iter().flatten();
            let handles = arguments.filter(|at| matches!(pool.get(*at), Ok(Item::MethodHandle(_))));
            lambdas.push(handles.map(Index::as_u16).take(8).collect());
        }
        let mut parser = Parser { pool, lambdas, known: Vec::new(), class };
        for field in file.fields() {
            let field = field?;
            let key = parser.key(field.name().as_u16(), field.descriptor().as_u16())?;
            let flags = Flags(field.access_flags().bits());
            let (first_use, use_count) = (0, 0);
            let member =
                Member { key, flags, is_method: false, may_stop: false, first_use, use_count };
            parser.class.members.push(member);
        }
        for method in file.methods() {
            parser.add_method(&method?)?;
        }
        parser.class.members.sort_unstable_by_key(|member| member.key);
        Ok(parser.class)
    }
}

impl<'a> Parser<'a> {
    fn key(&self, name: u16, descriptor: u16) -> Result<Key> {
        let text = |at| super::words::text_at(self.pool, at);
        Ok(Key::of(text(name)?, text(descriptor)?))
    }

    fn add_method(&mut self, method: &Method<'a>) -> Result<()> {
        let first_use = self.class.uses.len();
        let code = method.attributes().find_attribute::<Code>(self.pool)?;
        let may_stop = code.map(|code| self.add_code(&code)).transpose()?.unwrap_or(false);
        ensure!(self.class.uses.len() < MOST_USES, "it has too much code");
        self.class.members.push(Member {
            key: self.key(method.name().as_u16(), method.descriptor().as_u16())?,
            flags: Flags(method.access_flags().bits()),
            is_method: true,
            may_stop,
            first_use: first_use as u32,
            use_count: (self.class.uses.len() - first_use) as u32,
        });
        Ok(())
    }

    /// Returns whether the code may stop the job with no failure.
    fn add_code(&mut self, code: &Code<'a>) -> Result<bool> {
        // A use with no offset is one that need not run with its instruction.
        let mut found: Vec<(u32, bool, u16)> = Vec::new();
        let (mut turns, mut may_stop, mut previous) = (Vec::new(), false, Op::Nop);
        for instruction in code.raw_instructions() {
            let (offset, op) = instruction?;
            let offset = offset.as_u32();
            jumps(&op, |by| turns.push((offset, Turn::Jump(offset.saturating_add_signed(by)))));
            let mut add = |parser: &mut Self, kind, constant, runs_now| {
                found.extend(parser.reference(kind, constant)?.map(|at| (offset, runs_now, at)));
                anyhow::Ok(())
            };
            match &op {
                Op::AThrow => turns.push((offset, Turn::Fail)),
                Op::Return
                | Op::AReturn
                | Op::IReturn
                | Op::LReturn
                | Op::FReturn
                | Op::DReturn => turns.push((offset, Turn::Leave)),
                Op::InvokeDynamic { index } => {
                    let bootstrap = usize::from(self.pool.get(*index)?.bootstrap_method_attr);
                    for handle in self.lambdas.get(bootstrap).cloned().unwrap_or_default() {
                        for (kind, constant) in self.targets_of_handle(handle)? {
                            add(self, kind, constant, false)?;
                        }
                    }
                }
                _ => {}
            }
            if let Some((kind, constant)) = self.target_of(&op)? {
                // A cast of null links nothing.
                add(self, kind, constant, kind != Kind::Type)?;
                if matches!(kind, Kind::Call { .. }) {
                    let (owner, name, _) = member_at(self.pool, constant)?;
                    if let Some(turn) = ending(owner, name, &previous) {
                        may_stop |= matches!(turn, Turn::Leave);
                        turns.push((offset, turn));
                    } else if let Some((kind, string)) = self.literal(owner, name, &previous) {
                        add(self, kind, string, true)?;
                    }
                }
            }
            previous = op;
        }
        let handlers = code.exception_handlers().map(|handler| {
            let caught =
                handler.catch_type().and_then(|at| class_name(self.pool, at.as_u16()).ok());
            Handler {
                start: handler.start().as_u32(),
                end: handler.end().as_u32(),
                offset: handler.handler().as_u32(),
                expects_link_error: caught.is_some_and(|caught| LINK_ERRORS.contains(&caught)),
            }
        });
        let flow = Flow::new(&turns, &handlers.collect::<Vec<_>>());
        let first = self.class.uses.len();
        for (offset, runs_now, reference) in found {
            let certainty = match flow.at(offset) {
                Certainty::Must if !runs_now => Certainty::May,
                certainty => certainty,
            };
            let new = Use { reference, certainty };
            if !self.class.uses[first..].iter().rev().take(32).any(|earlier| *earlier == new) {
                self.class.uses.push(new);
            }
        }
        Ok(may_stop)
    }

    fn target_of(&self, op: &Op<'a>) -> Result<Option<(Kind, u16)>> {
        Ok(Some(match op {
            Op::New { index } => (Kind::New, index.as_u16()),
            Op::CheckCast { index } | Op::InstanceOf { index } | Op::ANewArray { index } => {
                (Kind::Type, index.as_u16())
            }
            Op::LdC { index } | Op::LdCW { index } => match self.pool.get(*index)? {
                Item::Class(_) => (Kind::Type, index.as_u16()),
                _ => return Ok(None),
            },
            Op::GetField { index } | Op::PutField { index } => (Kind::Field, index.as_u16()),
            Op::GetStatic { index } | Op::PutStatic { index } => {
                (Kind::StaticField, index.as_u16())
            }
            Op::InvokeStatic { index } => self.call(Call::Static, index.as_u16())?,
            Op::InvokeSpecial { index } => self.call(Call::Exact, index.as_u16())?,
            Op::InvokeVirtual { index } => self.call(Call::Virtual, index.as_u16())?,
            Op::InvokeInterface { index, .. } => self.call(Call::Virtual, index.as_u16())?,
            _ => return Ok(None),
        }))
    }

    fn call(&self, how: Call, constant: u16) -> Result<(Kind, u16)> {
        let item = self.pool.get::<Item>(Index::new(constant)?)?;
        Ok((
            Kind::Call { how, on_interface: matches!(item, Item::InterfaceMethodRef(_)) },
            constant,
        ))
    }

    fn targets_of_handle(&self, constant: u16) -> Result<Vec<(Kind, u16)>> {
        let Item::MethodHandle(handle) = self.pool.get(Index::new(constant)?)? else {
            return Ok(Vec::new());
        };
        let target = handle.reference.as_u16();
        Ok(match handle.kind {
            MethodKind::InvokeStatic => vec![self.call(Call::Static, target)?],
            MethodKind::InvokeSpecial => vec![self.call(Call::Exact, target)?],
            MethodKind::NewInvokeSpecial => {
                vec![(Kind::New, target), self.call(Call::Exact, target)?]
            }
            MethodKind::InvokeVirtual | MethodKind::InvokeInterface => {
                vec![self.call(Call::Virtual, target)?]
            }
            _ => Vec::new(),
        })
    }

    /// A string constant that a rule cares about, by the method that it is passed to.
    fn literal(&self, owner: &[u8], name: &[u8], previous: &Op<'a>) -> Option<(Kind, u16)> {
        let (Op::LdC { index } | Op::LdCW { index }) = previous else { return None };
        let text = string_at(self.pool, index.as_u16()).ok()?;
        let kind = match name {
            b"master" | b"setMaster" if text.starts_with(b"local") => Kind::LocalMaster,
            b"format" if owner.ends_with(b"Reader") || owner.ends_with(b"Writer") => Kind::Format,
            _ => return None,
        };
        owner.starts_with(b"org/apache/spark/").then_some((kind, index.as_u16()))
    }

    /// `None` for an array or the JDK's own, which are not checked.
    fn reference(&mut self, kind: Kind, constant: u16) -> Result<Option<u16>> {
        let slot = usize::from(constant);
        self.known.resize(self.known.len().max(slot + 1), Vec::new());
        if let Some((_, known)) = self.known[slot].iter().find(|(known, _)| *known == kind) {
            return Ok(*known);
        }
        let (class, member) = match self.pool.get(Index::new(constant)?)? {
            Item::String(_) => (&b""[..], Key::default()),
            Item::Class(_) => (class_name(self.pool, constant)?, Key::default()),
            _ => member_at(self.pool, constant)
                .map(|(class, name, descriptor)| (class, Key::of(name, descriptor)))?,
        };
        let mut reference = None;
        if !class.starts_with(b"java/") && !class.starts_with(b"[") {
            reference = Some(self.class.references.len().try_into()?);
            self.class.references.push(Reference {
                kind,
                class: Name::of(class),
                member,
                constant,
            });
        }
        self.known[slot].push((kind, reference));
        Ok(reference)
    }
}

/// What a call does to the job, if it need not come back.
fn ending(owner: &[u8], name: &[u8], previous: &Op) -> Option<Turn> {
    let exits = matches!(
        (owner, name),
        (b"java/lang/System" | b"java/lang/Runtime" | b"scala/sys/package$", b"exit" | b"halt")
    );
    match previous {
        Op::IConstM1 | Op::IConst1 | Op::IConst2 | Op::IConst3 if exits => Some(Turn::Fail),
        _ if exits => Some(Turn::Leave),
        _ => (owner.starts_with(b"org/apache/spark/") && name.starts_with(b"await"))
            .then_some(Turn::Leave),
    }
}

fn jumps(op: &Op, mut jump: impl FnMut(i32)) {
    match op {
        Op::Goto { offset }
        | Op::JSr { offset }
        | Op::IfACmpEq { offset }
        | Op::IfACmpNe { offset }
        | Op::IfICmpEq { offset }
        | Op::IfICmpNe { offset }
        | Op::IfICmpLt { offset }
        | Op::IfICmpGe { offset }
        | Op::IfICmpGt { offset }
        | Op::IfICmpLe { offset }
        | Op::IfEq { offset }
        | Op::IfNe { offset }
        | Op::IfLt { offset }
        | Op::IfGe { offset }
        | Op::IfGt { offset }
        | Op::IfLe { offset }
        | Op::IfNull { offset }
        | Op::IfNonNull { offset } => jump((*offset).into()),
        Op::GotoW { offset } | Op::JSrW { offset } => jump(*offset),
        Op::LookupSwitch(switch) => {
            switch.pairs().map(|pair| pair.offset()).chain([switch.default_offset()]).for_each(jump)
        }
        Op::TableSwitch(switch) => {
            switch.pairs().map(|pair| pair.offset()).chain([switch.default_offset()]).for_each(jump)
        }
        _ => {}
    }
}
