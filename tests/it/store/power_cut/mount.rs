//! The disk as a FUSE file system, with as much as SQLite needs.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fuser::*;
use parking_lot::Mutex;

use super::disk::{Disk, IoError};

/// The folder itself is 1.
const FIRST_INODE: u64 = 2;
const UNCACHED: Duration = Duration::ZERO;

struct Mounted(Arc<Mutex<Disk>>);

/// Until the result is dropped.
pub fn mount(disk: &Arc<Mutex<Disk>>, folder: &Path) -> BackgroundSession {
    spawn_mount(Mounted(disk.clone()), folder, &Config::default()).expect("a FUSE mount")
}

fn file(inode: INodeNo) -> usize {
    (inode.0 - FIRST_INODE) as usize
}

fn inode(file: usize) -> INodeNo {
    INodeNo(file as u64 + FIRST_INODE)
}

fn answer(result: Result<(), IoError>, reply: ReplyEmpty) {
    match result {
        Ok(()) => reply.ok(),
        Err(IoError) => reply.error(Errno::EIO),
    }
}

impl Mounted {
    fn attributes(&self, request: &Request, ino: INodeNo) -> FileAttr {
        let (kind, perm, size) = match ino {
            INodeNo::ROOT => (FileType::Directory, 0o700, 0),
            _ => (
                FileType::RegularFile,
                0o600,
                self.0.lock().contents(file(ino)).len() as u64,
            ),
        };
        let time = SystemTime::UNIX_EPOCH;
        FileAttr {
            ino,
            size,
            kind,
            perm,
            blocks: size / 512,
            atime: time,
            mtime: time,
            ctime: time,
            crtime: time,
            nlink: 1,
            uid: request.uid().unwrap_or_default(),
            gid: request.gid().unwrap_or_default(),
            rdev: 0,
            flags: 0,
            blksize: 4096,
        }
    }
}

#[rustfmt::skip]
impl Filesystem for Mounted {
    fn lookup(&self, request: &Request, _: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let found = self.0.lock().names.get(name).copied();
        match found {
            Some(file) => reply.entry(&UNCACHED, &self.attributes(request, inode(file)), Generation(0)),
            None => reply.error(Errno::ENOENT),
        }
    }

    fn getattr(&self, request: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        reply.attr(&UNCACHED, &self.attributes(request, ino));
    }

    fn setattr(
        &self, request: &Request, ino: INodeNo, _: Option<u32>, _: Option<u32>, _: Option<u32>, size: Option<u64>,
        _: Option<TimeOrNow>, _: Option<TimeOrNow>, _: Option<SystemTime>, _: Option<FileHandle>, _: Option<SystemTime>,
        _: Option<SystemTime>, _: Option<SystemTime>, _: Option<BsdFileFlags>, _: bool, reply: ReplyAttr,
    ) {
        let resized = size.map_or(Ok(()), |size| self.0.lock().resize(file(ino), size as usize));
        match resized {
            Ok(()) => reply.attr(&UNCACHED, &self.attributes(request, ino)),
            Err(IoError) => reply.error(Errno::EIO),
        }
    }

    fn create(&self, request: &Request, _: INodeNo, name: &OsStr, _: u32, _: u32, _: i32, _: bool, _: Owner, reply: ReplyCreate) {
        let ino = inode(self.0.lock().create(name.into()));
        reply.created(&UNCACHED, &self.attributes(request, ino), Generation(0), FileHandle(0), FopenFlags::empty());
    }

    fn unlink(&self, _: &Request, _: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.0.lock().names.remove(name);
        reply.ok();
    }

    fn rename(&self, _: &Request, _: INodeNo, name: &OsStr, _: INodeNo, new_name: &OsStr, _: fuser::RenameFlags, _: Option<Owner>, reply: ReplyEmpty) {
        let names = &mut self.0.lock().names;
        let file = names.remove(name).unwrap();
        names.insert(new_name.into(), file);
        reply.ok();
    }

    fn read(&self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, size: u32, _: OpenFlags, _: Option<LockOwner>, reply: ReplyData) {
        let disk = self.0.lock();
        let rest = disk.contents(file(ino)).get(offset as usize..).unwrap_or_default();
        reply.data(&rest[..rest.len().min(size as usize)]);
    }

    fn write(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, bytes: &[u8], _: WriteFlags, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        match self.0.lock().write(file(ino), offset as usize, bytes) {
            Ok(()) => reply.written(bytes.len() as u32),
            Err(IoError) => reply.error(Errno::EIO),
        }
    }

    fn fsync(&self, _: &Request, ino: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        answer(self.0.lock().sync(file(ino)), reply);
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        answer(self.0.lock().sync_names(), reply);
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        let plenty = 1 << 20;
        reply.statfs(plenty, plenty, plenty, plenty, plenty, 4096, 255, 4096);
    }
}
