// The launch through Level Zero.

#include <level_zero/ze_api.h>
#include <stdio.h>

#include "host.h"

static void set_argument(ze_context_handle_t context, ze_device_handle_t device, ze_kernel_handle_t kernel,
                         unsigned index, const Argument *argument) {
    union {
        void *pointer;
        ze_image_handle_t image;
        ze_sampler_handle_t sampler;
    } object = {NULL};
    if (argument->kind == 'b') {
        const ze_device_mem_alloc_desc_t memory = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
        CHECK(zeMemAllocDevice(context, &memory, argument->size, 0, device, &object.pointer));
    } else if (argument->kind == 'i') {
        const ze_image_desc_t image = {
            .stype = ZE_STRUCTURE_TYPE_IMAGE_DESC,
            .flags = ZE_IMAGE_FLAG_KERNEL_WRITE,
            .type = ZE_IMAGE_TYPE_2D,
            .format = {ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32, ZE_IMAGE_FORMAT_TYPE_FLOAT, ZE_IMAGE_FORMAT_SWIZZLE_R,
                       ZE_IMAGE_FORMAT_SWIZZLE_G, ZE_IMAGE_FORMAT_SWIZZLE_B, ZE_IMAGE_FORMAT_SWIZZLE_A},
            .width = argument->size,
            .height = (uint32_t)argument->size,
            .depth = 1,
        };
        CHECK(zeImageCreate(context, device, &image, &object.image));
    } else if (argument->kind == 's') {
        const ze_sampler_desc_t sampler = {
            .stype = ZE_STRUCTURE_TYPE_SAMPLER_DESC, .addressMode = ZE_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER};
        CHECK(zeSamplerCreate(context, device, &sampler, &object.sampler));
    }
    if (object.pointer != NULL) {
        CHECK(zeKernelSetArgumentValue(kernel, index, sizeof object, &object));
    } else {
        CHECK(zeKernelSetArgumentValue(kernel, index, argument->size, argument->kind == 'v' ? argument->value : NULL));
    }
}

static ze_kernel_handle_t load(ze_context_handle_t context, ze_device_handle_t device, const Launch *launch) {
    const ze_module_desc_t binary = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
        .format = ZE_MODULE_FORMAT_NATIVE,
        .inputSize = launch->binary_size,
        .pInputModule = launch->binary,
    };
    ze_module_handle_t module = NULL;
    CHECK(zeModuleCreate(context, device, &binary, &module, NULL));
    if (launch->variable != NULL) {
        size_t bytes = 0;
        void *address = NULL;
        CHECK(zeModuleGetGlobalPointer(module, launch->variable, &bytes, &address));
        printf("variable_bytes=%zu\n", bytes);
    }
    const ze_kernel_desc_t name = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = launch->kernel};
    ze_kernel_handle_t kernel = NULL;
    CHECK(zeKernelCreate(module, &name, &kernel));
    return kernel;
}

void launch_level_zero(const Launch *launch) {
    uint32_t one = 1;
    ze_driver_handle_t driver = NULL;
    ze_device_handle_t device = NULL;
    ze_context_handle_t context = NULL;
    const ze_context_desc_t plain = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&one, &driver));
    CHECK(zeDeviceGet(driver, &one, &device));
    CHECK(zeContextCreate(driver, &plain, &context));

    ze_kernel_handle_t kernel = load(context, device, launch);
    for (unsigned index = 0; index < launch->argument_count; index++) {
        set_argument(context, device, kernel, index, &launch->arguments[index]);
    }
    uint32_t local[3];
    uint32_t groups[3];
    for (int axis = 0; axis < 3; axis++) {
        local[axis] = (uint32_t)launch->local[axis];
        groups[axis] = (uint32_t)(launch->global[axis] / launch->local[axis]);
        // An offset needs an extension.
        CHECK(launch->offset[axis] != 0);
    }
    CHECK(zeKernelSetGroupSize(kernel, local[0], local[1], local[2]));

    const ze_command_list_desc_t list_kind = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    const ze_command_queue_desc_t queue_kind = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    const ze_group_count_t count = {groups[0], groups[1], groups[2]};
    ze_command_list_handle_t list = NULL;
    ze_command_queue_handle_t queue = NULL;
    CHECK(zeCommandListCreate(context, device, &list_kind, &list));
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &count, NULL, 0, NULL));
    CHECK(zeCommandListClose(list));
    CHECK(zeCommandQueueCreate(context, device, &queue_kind, &queue));
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    CHECK(zeCommandQueueSynchronize(queue, UINT64_MAX));
}
