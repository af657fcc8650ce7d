//! Launches that must not compile. Each differs from the first, which does, only in its arguments.

macro_rules! launches {
    ($($name:ident $outcome:literal: $arguments:literal;)*) => {$(
        #[doc = concat!(
            "```", $outcome, "\n",
            "use clkeep::{Buf, Image, ImageOut, In, Local, Out, Queue, TypedKernel};\n",
            "use clkeep::array::Tensor;\n",
            "type Step = TypedKernel<(In<f32>, Out<f32>, f32, Local<f32>, ImageOut)>;\n",
            "fn run(step: Step, queue: Queue, mut x: Buf<f32>, mut y: Buf<f32>, wide: Buf<f64>,\n",
            "       mut t: Tensor<f32>, mut image: Image) -> clkeep::Result<()> {\n",
            "    let (tile, i) = (Local::new(8), &mut image);\n",
            "    unsafe { step.launch(&queue, 8, (", $arguments, ")) }\n",
            "}\n```",
        )]
        mod $name {}
    )*};
}

launches! {
    buffers "no_run": "&x, &mut y, 2.0, tile, i";
    slices "no_run": "x.slice(1..)?, y.slice_mut(1..)?, 2.0, tile, i";
    tensors "no_run": "&t.slice(1..)?, &mut t, 2.0, tile, i";
    integer_for_a_float "compile_fail,E0277": "&x, &mut y, 2, tile, i";
    doubles_for_floats "compile_fail,E0277": "&wide, &mut y, 2.0, tile, i";
    too_few "compile_fail,E0277": "&x, &mut y, 2.0, tile";
    too_many "compile_fail,E0277": "&x, &mut y, 2.0, tile, i, 2.0";
    shared_buffer_for_out "compile_fail,E0277": "&x, &y, 2.0, tile, i";
    shared_slice_for_out "compile_fail,E0277": "&x, y.slice(1..)?, 2.0, tile, i";
    view_for_out "compile_fail,E0277": "&x, &mut t.slice(1..)?, 2.0, tile, i";
    shared_image_for_out "compile_fail,E0277": "&x, &mut y, 2.0, tile, &*i";
    local_of_another_type "compile_fail,E0277": "&x, &mut y, 2.0, Local::<i32>::new(8), i";
    one_buffer_in_and_out "compile_fail,E0502": "&x, &mut x, 2.0, tile, i";
}
