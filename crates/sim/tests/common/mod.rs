//! Runs kernels that are written in LLVM IR, so that nothing but the device is under test.
#![allow(dead_code, reason = "each test binary uses a part")]

use waveport_sim::{Config, Device, Error, Fault, LaunchShape, Target};

pub const POISON: u32 = 0x7ffb_7ffb;

pub struct Kernel {
    pub config: Config,
    pub shape: LaunchShape,
    /// Declarations at module level.
    pub globals: String,
    /// Sees `%thread`, `%block`, its index `%id` in the grid, `%out`, which has one word for each thread of
    /// the grid, and `%mine`, which points to its own. It sets `%result`, or returns by itself.
    pub body: String,
}

impl Kernel {
    pub fn new(target: Target, shape: LaunchShape, body: &str) -> Kernel {
        Kernel { config: Config::new(target), shape, globals: String::new(), body: body.to_owned() }
    }

    /// One block that is one whole wavefront.
    pub fn wavefront(target: Target, body: &str) -> Kernel {
        Kernel::new(target, LaunchShape::new(1, target.wavefront_size()), body)
    }

    pub fn with(self, globals: &str) -> Kernel {
        Kernel { globals: globals.to_owned(), ..self }
    }

    pub fn text(&self) -> String {
        let Kernel { globals, body, .. } = self;
        let threads = self.shape.block.x;
        let ending =
            if body.contains("%result =") { "store i32 %result, ptr addrspace(1) %mine" } else { "" };
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"
            {globals}
            define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {{
            entry:
              %thread = call i32 @llvm.amdgcn.workitem.id.x()
              %block = call i32 @llvm.amdgcn.workgroup.id.x()
              %first = mul i32 %block, {threads}
              %id = add i32 %first, %thread
              %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
              {body}
              {ending}
              ret void
            }}"
        )
    }

    pub fn launch(&self) -> Result<(Vec<u32>, Device), Error> {
        let mut device = Device::new(self.config.clone());
        let kernel = device.load_module(self.text().as_bytes())?.kernel("kernel").unwrap();
        let mut bytes = vec![0; 4 * (self.shape.grid.x * self.shape.block.x) as usize];
        let out = device.allocate(bytes.len() as u64)?;
        device.launch(&kernel, self.shape, &[&out.to_le_bytes()])?;
        device.read(out, &mut bytes)?;
        Ok((bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(), device))
    }

    #[track_caller]
    pub fn results(&self) -> Vec<u32> {
        self.launch().unwrap().0
    }

    #[track_caller]
    pub fn fault(&self) -> Fault {
        match self.launch() {
            Err(Error::Fault(fault)) => *fault,
            other => panic!("expected a fault, got {:?}", other.map(|(results, _)| results)),
        }
    }
}
